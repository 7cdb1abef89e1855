#!/usr/bin/env python3
"""An engine for tests, with tilealg-spark's own protocol code and no Spark: child_engine.py [OPTIONS] -- COMMAND...

It runs each task as a child process, kills its first attempt midway, and delivers blocks in a
random order. It can also damage a block on its way.
"""
import argparse
import importlib.machinery
import importlib.util
import itertools
import pathlib
import random
import struct
import sys
import zlib

sys.dont_write_bytecode = True
SCRIPT = pathlib.Path(__file__).resolve().parents[2] / "src/spark/tilealg-spark"
loader = importlib.machinery.SourceFileLoader("spark", str(SCRIPT))
spark = importlib.util.module_from_spec(importlib.util.spec_from_loader("spark", loader))
loader.exec_module(spark)


def from_another_plan(block):
    head = block[:8] + bytes([block[8] ^ 1]) + block[9:60]
    return head + struct.pack("=I", zlib.crc32(head)) + block[64:]


DAMAGE = {
    "body": lambda block: block[:-1] + bytes([block[-1] ^ 1]),
    "truncate": lambda block: block[:-1],
    "plan": from_another_plan,
    "drop": lambda block: None,
}


class Children:
    def __init__(self, options):
        self.options = options
        self.random = random.Random(options.seed)
        self.outputs, self.reports = {}, []

    def shuffled(self, items):
        return self.random.sample(items, len(items))

    def damaged(self, blocks, place):
        if self.options.damage and self.options.on_the_way_to == place and blocks:
            longest = max(blocks, key=len)
            blocks = [DAMAGE[self.options.damage](block) if block is longest else block for block in blocks]
        return self.shuffled([block for block in blocks if block])

    def attempt(self, stage, manifest, partitions):
        inputs = [(spark.header_of(block).target + offset, block) for number, offset in stage.inputs
                  for block in self.damaged(self.outputs[number], "worker")]
        inputs = sorted((pair for pair in self.shuffled(inputs) if pair[0] in partitions), key=lambda pair: pair[0])
        orders = itertools.chain(self.shuffled(manifest), [stage.block], spark.orders_for(partitions, inputs))
        return spark.run_task(self.options.command, self.random.choice([1, 2, 7]), orders)

    def define(self, stage, manifest):
        self.outputs[stage.number] = []
        tasks = (stage.weighed_ranges(1, self.options.slots) if self.options.slots and stage.each_work
                 else stage.ranges(max(1, -(-stage.partitions // self.options.tasks))))
        for partitions in self.shuffled(tasks):
            if self.random.random() < self.options.kill:
                doomed = self.attempt(stage, manifest, partitions)
                next(doomed, None)
                doomed.close()  # which kills the worker
            for block in self.attempt(stage, manifest, partitions):
                is_report = spark.header_of(block).kind == spark.COUNTS
                (self.reports if is_report else self.outputs[stage.number]).append(block)

    def gather(self, stage):
        blocks = self.damaged(self.outputs.pop(stage.number), "driver")
        if self.options.tell:
            print(f"gathered {sum(map(len, blocks))} bytes, of partitions with work {stage.work}", file=sys.stderr)
            print(f"each {stage.each_work}", file=sys.stderr)
        for partitions in stage.ranges(self.random.choice([1, 32])):
            yield partitions, [block for block in blocks if spark.header_of(block).target in partitions]

    def counts(self, stage):
        reports, self.reports = self.reports, []
        return reports


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--tasks", type=int, default=3, help="of each stage")
    parser.add_argument("--slots", type=int, help="to cut tasks for, where a stage has each partition's work")
    parser.add_argument("--kill", type=float, default=1, help="the share of tasks whose first attempt is killed")
    parser.add_argument("--range-bytes", type=int, default=2000)
    parser.add_argument("--manifest-limit", type=int, default=spark.MANIFEST_LIMIT)
    parser.add_argument("--damage", choices=DAMAGE)
    parser.add_argument("--on-the-way-to", choices=["worker", "driver"], default="driver")
    parser.add_argument("--tell", action="store_true", help="what the driver gets of each stage")
    parser.add_argument("command", nargs="+")
    options = parser.parse_args()
    spark.RANGE_BYTES, spark.MANIFEST_LIMIT = options.range_bytes, options.manifest_limit
    driver, link = spark.start_driver(options.command)
    with link:
        spark.Driver(link).serve(Children(options))
    return spark.end_like(driver.wait())


if __name__ == "__main__":
    sys.exit(main())
