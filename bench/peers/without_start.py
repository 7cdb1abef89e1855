"""Runs a call of tilealg, and prints the job's seconds, less any that Spark took to start."""
import re
import subprocess
import sys

said = subprocess.run(sys.argv[1:], stderr=subprocess.PIPE, text=True).stderr
job, start = re.search(r" wrote \S+ in ([\d.]+) s", said), re.search(r"Spark started in ([\d.]+) s", said)
if not job:
    sys.exit(said)
print(float(job[1]) - float(start[1] if start else 0))
