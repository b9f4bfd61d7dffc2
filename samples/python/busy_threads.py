"""The GIL: three threads compute, and only one runs at a time. --fixed uses processes."""
import argparse
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

WORKERS = 3


def count_until(end: float) -> int:
    rounds = 0
    while time.monotonic() < end:
        sum(number * number for number in range(10_000))
        rounds += 1
    return rounds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fixed", action="store_true")
    parser.add_argument("--seconds", type=float, default=2)
    options = parser.parse_args()
    with ProcessPoolExecutor(WORKERS) if options.fixed else ThreadPoolExecutor(WORKERS) as pool:
        rounds = sum(pool.map(count_until, [time.monotonic() + options.seconds] * WORKERS))
    print(f"{rounds / options.seconds:.0f} rounds a second")


if __name__ == "__main__":
    main()
