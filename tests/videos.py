"""Video files as cameras and converters leave them."""

from fractions import Fraction

import av
import numpy as np

from modeling_mimic.inference.video.frames import Frame, Gap, read_video
from modeling_mimic.inference.video.span import Span


def frames_of(path, threads=1, **span):
    return [each for each in read_video(str(path), Span(**span), threads) if isinstance(each, Frame)]


def gaps_of(path):
    return [each for each in read_video(str(path)) if isinstance(each, Gap)]


def textured(count, seed=0):
    """Frames that all differ, and that take room."""
    wide = np.random.default_rng(seed).integers(0, 256, (24, 32 + count, 3), np.uint8).repeat(4, 0).repeat(4, 1)
    return [np.ascontiguousarray(wide[:, 4 * step : 4 * step + 128]) for step in range(count)]


def encode(path, frames, codec="libx264", places=None, beep_at=None, prepare=None, rate=25, **muxing):
    """`places` are the frames' times in 1 / rate seconds. `beep_at` adds silence with a beep at that second."""
    with av.open(str(path), "w", options=muxing) as container:
        video = container.add_stream(codec, rate, {"g": "10", "b": "1M"} | ({"bf": "2"} if codec == "libx264" else {}))
        encoder = video.codec_context
        encoder.height, encoder.width = frames[0].shape[:2]
        encoder.pix_fmt = "yuv420p"
        if prepare:
            prepare(video)
        pending = list(_beep(container, len(frames) / rate, beep_at)) if beep_at is not None else []
        for place, pixels in zip(places or range(len(frames)), frames, strict=True):
            matrix = encoder.colorspace if encoder.colorspace != 2 else None
            frame = av.VideoFrame.from_ndarray(pixels, format="rgb24").reformat(format="yuv420p", dst_colorspace=matrix)
            frame.pts, frame.time_base = place, Fraction(1, rate)
            container.mux(video.encode(frame))
            while pending and pending[0].pts * pending[0].time_base < place / rate:
                container.mux(pending.pop(0))
        container.mux([*video.encode(), *pending])
    return path


def _beep(container, seconds, at):
    sound = container.add_stream("mp2", 44_100, layout="mono")
    times = np.arange(round(seconds * 44_100)) / 44_100
    samples = (20_000 * np.sin(2 * np.pi * 880 * times) * ((times >= at) & (times < at + 0.2))).astype(np.int16)
    frame = av.AudioFrame.from_ndarray(samples[None], "s16", "mono")
    frame.sample_rate, frame.pts = 44_100, 0
    return [*sound.encode(frame), *sound.encode()]


def beeps_in(path):
    with av.open(str(path)) as container:
        frames = list(container.decode(audio=0))
    loud = np.flatnonzero(np.abs(np.concatenate([frame.to_ndarray()[0] for frame in frames])) > 0.2)
    return (frames[0].time + loud[np.diff(loud, prepend=-(10**6)) > 10_000] / frames[0].sample_rate).tolist()


def remux(source, target):
    with av.open(str(source)) as original, av.open(str(target), "w") as copy:
        stream = copy.add_stream_from_template(original.streams.video[0])
        for packet in (packet for packet in original.demux(video=0) if packet.size):
            packet.stream = stream
            copy.mux(packet)
    return target
