"""From pictures to results: the classifier, the analyzer and its outputs."""
