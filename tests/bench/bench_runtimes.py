"""What recording costs a Go and a Java program that allocate hard on two threads."""
import statistics

from measure import MOBJ, ROOT, peer, print_table, round_count, timed

PAIRS = round_count(15)


def seconds_of(*command):
    """The programs time themselves, which leaves out the recorder's start and end."""
    return float(timed(*command).output.split()[-1])


def slowdown(name, *command):
    recorded = MOBJ, "record", "-o", "runtimes.mobj", "--force", "--", *command
    pairs = [(seconds_of(*command), seconds_of(*recorded)) for _ in range(PAIRS)]
    low, middle, high = statistics.quantiles(ours / plain - 1 for plain, ours in pairs)
    plain = statistics.median(plain for plain, _ in pairs)
    return name, f"{plain:.2f} s", f"{middle:+.1%}", f"{low:+.1%} to {high:+.1%}"


def run():
    programs = ROOT / "tests/programs"
    timed(peer("go"), "build", "-o", "churn", programs / "churn.go")
    timed(peer("javac"), "-d", "classes", programs / "Churn.java")
    print_table(("program", "plain", "median slowdown", "middle half"),
                slowdown("Go", "./churn", 5_000_000, "timed"),
                slowdown("Java", peer("java"), "-Xmx256m", "-Xmn48m", "-cp", "classes", "Churn",
                         1_500_000, "timed"))
