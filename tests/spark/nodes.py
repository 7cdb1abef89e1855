"""A standalone Spark cluster whose workers share neither a network stack nor a data folder with the driver.

This process must be alone in network, mount, host-name and process namespaces of its own, as tests/spark/run makes it.
Nothing there has a route to the outside, and all ends with it.
"""
import contextlib
import os
import pathlib
import socket
import subprocess
import time

HOSTS = {"head": "192.0.2.1", "node1": "192.0.2.2", "node2": "192.0.2.3"}
MASTER = "spark://head:7077"
# A node waits for its cable, and then covers the driver's data and the build's programs with empty folders.
BOOT = """
    name=$1 address=$2 home=$3; shift 3
    echo; read -r _
    hostname "$name"
    ip link set lo up; ip address add "$address/24" dev eth0; ip link set eth0 up
    for folder in "$home" "$@"; do mount -t tmpfs none "$folder"; done
    exec spark-class org.apache.spark.deploy.worker.Worker --cores 1 --memory 1g --work-dir "$home/work" """ + MASTER


def run(words):
    subprocess.run(words.split(), check=True)


def wait_until(is_true, what, *running):
    deadline = time.monotonic() + 300
    while not is_true():
        if time.monotonic() > deadline or any(process.poll() is not None for process in running):
            raise RuntimeError(f"waited in vain until {what}")
        time.sleep(0.02)


def make_network(home):
    if os.getpid() != 1 or [name for _, name in socket.if_nameindex() if name == "eth0"]:
        raise RuntimeError("this needs namespaces of its own: run tests/spark/run Cluster")
    (home / "hosts").write_text("127.0.0.1 localhost\n" + "".join(f"{ip} {name}\n" for name, ip in HOSTS.items()))
    subprocess.run(["mount", "--bind", home / "hosts", "/etc/hosts"], check=True)
    socket.sethostname("head")
    for words in "link set lo up", "link add switch type bridge", f"address add {HOSTS['head']}/24 dev switch", \
            "link set switch up":
        run(f"ip {words}")


class Node:
    def __init__(self, name, home, hidden, environment, log):
        self.home = home
        own = {"SPARK_LOCAL_IP": HOSTS[name], "SPARK_LOCAL_DIRS": str(home), "TMPDIR": str(home)}
        self.process = subprocess.Popen(
            ["unshare", "--net", "--mount", "--uts", "--pid", "--mount-proc", "--kill-child",
             "sh", "-ec", BOOT, "boot", name, HOSTS[name], home, *hidden],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=log, cwd="/", env=environment | own)
        self.root = pathlib.Path(f"/proc/{self.process.pid}/root")
        self.process.stdout.readline()
        run(f"ip link add {name} type veth peer name eth0 netns {self.process.pid}")
        run(f"ip link set {name} master switch up")
        self.process.stdin.write(b"\n")
        self.process.stdin.flush()

    def is_computing(self):
        return b"tilealg-worker\n" in contents_of(self.root.glob("proc/[0-9]*/comm"))

    def files(self):
        return (self.root / self.home.relative_to("/")).rglob("*")

    def lose(self):
        """Every process of the node is killed at once."""
        self.process.kill()
        self.process.communicate()


def contents_of(paths):
    found = []
    for path in paths:
        with contextlib.suppress(OSError):
            found.append(path.read_bytes())
    return found


@contextlib.contextmanager
def cluster(home, hidden, environment):
    """Gives the two nodes. Their daemons and the master write to `home`/cluster.log."""
    with contextlib.ExitStack() as stack, (home / "cluster.log").open("wb") as log:
        master = stack.enter_context(subprocess.Popen(
            ["spark-class", "org.apache.spark.deploy.master.Master", "--host", "head"], stdout=log, stderr=log,
            env=environment | {"SPARK_LOCAL_IP": HOSTS["head"]}))
        stack.callback(master.kill)
        nodes = [Node(name, home, hidden, environment, log) for name in ("node1", "node2")]
        for node in nodes:
            stack.callback(lambda node=node: node.process.poll() is None and node.lose())
        try:
            wait_until(lambda: (home / "cluster.log").read_text().count("Successfully registered") == 2,
                       "both workers had registered", master, *(node.process for node in nodes))
            yield nodes
        except BaseException:
            print((home / "cluster.log").read_text()[-5000:])
            raise
