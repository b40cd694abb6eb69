"""How many pictures a job has, and a bar of how many are done."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import TypeVar

from tqdm import tqdm

from ..errors import MimicError
from .inputs import Input
from .video.span import Span

Item = TypeVar("Item")


def expected_results(item: Input, span: Span) -> int | None:
    """Go by what a video's header states. A camera, and a video that states no length, give None."""
    if item.kind == "video":
        from .video.frames import Video

        with suppress(MimicError), Video(item.source) as video:
            return span.frames_in(video.seconds, video.average_rate) if video.seconds else None
    return None if item.kind == "camera" else 1


def with_progress(results: Iterable[Item], inputs: Sequence[Input], span: Span, done: int) -> Iterator[Item]:
    counts = [expected_results(item, span) for item in inputs]
    total = None if None in counts else sum(filter(None, counts))
    unit = " pictures" if all(item.kind == "image" for item in inputs) else " frames"
    with tqdm(total=total, initial=done, unit=unit) as bar:
        for result in results:
            bar.total = bar.total and max(bar.total, bar.n + 1)
            bar.update()
            yield result
        bar.total = bar.n
