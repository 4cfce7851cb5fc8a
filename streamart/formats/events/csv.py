"""`--format csv`: a file whose rows are read as JSON objects."""

from dataclasses import replace

from streamart.formats.events.fields import decoder
from streamart.formats.files.csv_rows import read_csv

FORMAT = replace(decoder.FORMAT, read_file=read_csv, file_endings=(".csv", ".tsv"), sent_as="json")
