"""Writes tables in the layout of Nsight Compute's CSV pages."""

import csv
import io

SOL = "GPU Speed Of Light Throughput"
LAUNCH = "Launch Statistics"
LEAD = ["ID", "Process ID", "Process Name", "Host Name", "Kernel Name", "Context", "Stream",
        "Block Size", "Grid Size", "Device", "CC"]
DETAILS = [*LEAD, "Section Name", "Metric Name", "Metric Unit", "Metric Value", "Rule Name",
           "Rule Type", "Rule Description"]


def table(rows, **dialect):
    text = io.StringIO()
    dialect = {"quoting": csv.QUOTE_ALL, "lineterminator": "\n", **dialect}
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


def lead(number, name, block=256, grid=4096):
    return [number, 4242, "solver", "127.0.0.1", name, 1, 7, f"({block}, 1, 1)", f"({grid}, 1, 1)",
            0, "9.0"]


def details(*launches):
    """Each launch is a kernel's name and its rows from the section on."""
    return [DETAILS, *([*lead(number, name), *row]
                       for number, (name, rows) in enumerate(launches) for row in rows)]


def raw(*launches):
    """Each launch is a kernel's name and its {metric: value}, in base units."""
    names = list(dict.fromkeys(metric for _, values in launches for metric in values))
    units = ["ns" if name == "gpu__time_duration.sum" else "" for name in names]
    return [[*LEAD, *names], [""] * len(LEAD) + units,
            *([*lead(number, kernel), *(values.get(name, "n/a") for name in names)]
              for number, (kernel, values) in enumerate(launches))]


def save(cli, text, name="k.csv"):
    (cli.directory / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return f"./{name}"
