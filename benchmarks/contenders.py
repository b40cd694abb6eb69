"""One tool's inference on one thread, in a process of its own: `contenders.py TOOL first|all INPUTS_JSON`.

A peer may need another Python environment, so this file imports nothing else of the project's.
"""

import json
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from typing import Any

Work = dict[str, Callable[[], int]]  # each returns the faces that it scored; "video" the frames with a face


def mimic_fer(inputs: dict[str, str]) -> Work:
    from modeling_mimic import Analyzer
    from modeling_mimic.images import decode

    analyzer = Analyzer(detector=inputs["yunet"], threads=1)
    photo, face = decode(inputs["photo"]), decode(inputs["face"])
    return {
        "face": lambda: len(analyzer.classifier([face])),
        "photo": lambda: len(analyzer(photo)),
        "photo_file": lambda: len(analyzer(inputs["photo"])),
        "large_photo_file": lambda: len(analyzer(inputs["large_photo"])),
        "video": lambda: sum(bool(result.faces) for result in analyzer.run(inputs["video"])),
        "group_video": lambda: sum(bool(f.scores) for each in analyzer.run(inputs["group_video"]) for f in each.faces),
    }


def opencv_yunet(inputs: dict[str, str]) -> Work:
    """The pipeline that erml uses: OpenCV's YuNet on the full frame, then a small CNN on each grey 48x48 crop."""
    import cv2
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(inputs["small_cnn"], options)
    detector = cv2.FaceDetectorYN.create(inputs["yunet"], "", (640, 480), 0.6, 0.3, 5000)

    def classify(face: Any) -> int:
        grey = cv2.resize(cv2.cvtColor(face, cv2.COLOR_BGR2GRAY), (48, 48), interpolation=cv2.INTER_AREA)
        return len(session.run(None, {"x": grey[None, None].astype("float32") / 255})[0])

    def analyse(image: Any) -> int:
        detector.setInputSize(image.shape[1::-1])
        found = detector.detect(image)[1]
        boxes = [] if found is None else found[:, :4].clip(0).astype(int).tolist()
        return sum(classify(image[y : y + height, x : x + width]) for x, y, width, height in boxes)

    return _with_opencv(inputs, classify, analyse)


def fer(inputs: dict[str, str]) -> Work:
    from fer.fer import FER

    detector = FER()

    def classify(face: Any) -> int:
        return len(detector.detect_emotions(face, [(0, 0, *face.shape[:2])]))

    return _with_opencv(inputs, classify, lambda image: len(detector.detect_emotions(image)))


def _with_opencv(inputs: dict[str, str], classify: Callable[[Any], int], analyse: Callable[[Any], int]) -> Work:
    import cv2

    photo, face = cv2.imread(inputs["photo"]), cv2.imread(inputs["face"])

    def faces_by_frame(video: str) -> Iterator[int]:
        capture = cv2.VideoCapture(video, cv2.CAP_FFMPEG, [cv2.CAP_PROP_N_THREADS, 1])
        while (frame := capture.read())[0]:
            yield analyse(frame[1])

    return {
        "face": lambda: classify(face),
        "photo": lambda: analyse(photo),
        "photo_file": lambda: analyse(cv2.imread(inputs["photo"])),
        "large_photo_file": lambda: analyse(cv2.imread(inputs["large_photo"])),
        "video": lambda: sum(map(bool, faces_by_frame(inputs["video"]))),
        "group_video": lambda: sum(faces_by_frame(inputs["group_video"])),
    }


def measure(work: Callable[[], int]) -> dict[str, float]:
    started, found = time.perf_counter(), work()
    seconds = [first] if (first := time.perf_counter() - started) > 5 else []  # so long a job needs no warming up
    while sum(seconds) < 1:
        started = time.perf_counter()
        work()
        seconds.append(time.perf_counter() - started)
    return {"seconds": statistics.median(seconds), "found": found}


if __name__ == "__main__":
    tool, extent, inputs_json = sys.argv[1:]
    jobs = {"mimic_fer": mimic_fer, "opencv_yunet": opencv_yunet, "fer": fer}[tool](json.loads(inputs_json))
    print(json.dumps(jobs["photo"]() if extent == "first" else {name: measure(job) for name, job in jobs.items()}))
