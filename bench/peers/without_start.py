"""Runs a call of tilealg-spark, and prints the job's seconds less those that Spark took to start."""
import re
import subprocess
import sys

said = subprocess.run(sys.argv[1:], stderr=subprocess.PIPE, text=True).stderr
times = re.search(r"Spark started in ([\d.]+) s.* wrote \S+ in ([\d.]+) s", said, re.S)
if not times:
    sys.exit(said)
print(float(times[2]) - float(times[1]))
