"""Whether ids follow people, in videos of the Taiwanese portraits that alternate in hard cuts on one background."""

import argparse
import random
import tempfile
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path

from modeling_mimic import Analyzer, Result
from modeling_mimic.images import decode

from .films import cuts, film
from .outside_sets import Portrait, taiwanese
from .records import record

PEOPLE, ROUNDS, FRAMES_EACH, VIDEOS = 12, 4, 6, 20


def shots(portraits: Sequence[Portrait], seed: int) -> list[Portrait]:
    """Everyone appears once in each round, in another portrait, and never twice in a row."""
    chance, by_person = random.Random(seed), defaultdict(list)
    for portrait in portraits:
        by_person[portrait.person].append(portrait)
    cast = [chance.sample(by_person[person], ROUNDS) for person in chance.sample(sorted(by_person), PEOPLE)]
    order: list[Portrait] = []
    for turn in zip(*cast, strict=True):
        shuffled = chance.sample(turn, PEOPLE)
        order += shuffled[::-1] if order and order[-1].person == shuffled[0].person else shuffled
    return order


def count(results: Sequence[Result], people: Sequence[str], frames_each: int) -> Counter[str]:
    """`people` names who is in each shot. A return is right if all its faces have an id that the person had before."""
    counts: Counter[str] = Counter()
    owners, had, first = defaultdict(set), defaultdict[str, set[int | None]](set), dict[str, set[int | None]]()
    for shot, person in enumerate(people):
        ids = {face.track for result in results[shot * frames_each :][:frames_each] for face in result.faces}
        if person in had:
            counts.update(returns=1, own_id=bool(ids) and ids <= had[person], first_id=ids == first[person])
        first.setdefault(person, ids)
        had[person] |= ids
        for track in ids:
            owners[track].add(person)
    counts.update(ids=len(owners), shared_ids=sum(len(each) > 1 for each in owners.values()))
    return counts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("root", type=Path, help="the folder that holds the outside sets")
    parser.add_argument("--detector", required=True, nargs="+")
    args = parser.parse_args()
    portraits, analyzers = sorted(taiwanese(args.root)), [Analyzer(detector=each) for each in args.detector]
    totals: list[Counter[str]] = [Counter() for _ in analyzers]
    with tempfile.TemporaryDirectory() as folder:
        for seed in range(1000, 1000 + VIDEOS):
            order = shots(portraits, seed)
            video = film(Path(folder, "cuts.mp4"), cuts([decode(each.file) for each in order], FRAMES_EACH))
            for analyzer, total in zip(analyzers, totals, strict=True):
                total.update(count(list(analyzer.run(video)), [each.person for each in order], FRAMES_EACH))
    for analyzer, total in zip(analyzers, totals, strict=True):
        assert analyzer.detector
        record("video", ["people", analyzer.detector.name], {"videos": VIDEOS, "people": PEOPLE, **total})


if __name__ == "__main__":
    main()
