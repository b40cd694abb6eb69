"""What a video's results add up to for each person: totals, episodes, time bins, a timeline and an ELAN file."""
