"""Prints results as the Markdown tables that the docs hold."""


def print_table(header, rows):
    """Rows are printed as they come, so a generator shows progress."""
    print("|", " | ".join(header), "|")
    print("|" + "---|" * len(header))
    for row in rows:
        print("|", " | ".join(map(str, row)), "|", flush=True)
    print()
