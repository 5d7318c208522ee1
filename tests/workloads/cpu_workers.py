"""Two forked workers that split their CPU time 70 to 30, while the parent waits for them.

Usage: cpu_workers.py ROUNDS
"""

import os
import sys
import time


def spin(parts: int) -> None:
    total = 0
    for i in range(parts * 2000):
        total += i & 3


def seventy(scale: int) -> None:
    spin(7 * scale)


def thirty(scale: int) -> None:
    spin(3 * scale)


def work(rounds: int) -> None:
    for number in range(rounds):
        seventy(5 + number % 11)
        thirty(5 + number % 11)


def await_workers(workers: list[int]) -> None:
    for worker in workers:
        os.waitpid(worker, 0)


def main() -> None:
    start = time.perf_counter()
    workers = []
    for _ in range(2):
        if (pid := os.fork()) == 0:
            work(int(sys.argv[1]))
            os._exit(0)
        workers.append(pid)
    await_workers(workers)
    print(f"seconds={time.perf_counter() - start:.6f}")


if __name__ == "__main__":
    main()
