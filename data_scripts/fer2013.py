"""Convert your copy of FER2013: `python data_scripts/fer2013.py PATH --output DIR [--parquet]`."""

import sys

from modeling_mimic.cli import main

if __name__ == "__main__":
    sys.exit(main(["data", "convert", "--dataset", "fer2013", *sys.argv[1:]]))
