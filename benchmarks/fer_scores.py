"""The `fer` package's scores for the largest face in each file of a JSON list. It runs in `fer`'s environment."""

import json
import sys

import cv2
from fer.fer import FER

if __name__ == "__main__":
    cropped = "--cropped" in sys.argv
    detector, answers = FER(offsets=(0, 0)) if cropped else FER(), []
    for image in map(cv2.imread, json.load(sys.stdin)):
        assert image is not None
        faces = detector.detect_emotions(image, [(0, 0, *image.shape[1::-1])] if cropped else None)
        answers.append(max(faces, key=lambda face: face["box"][3])["emotions"] if faces else None)
    print(json.dumps(answers))
