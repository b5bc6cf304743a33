"""Seat guests so that those who share a table get on as well as possible."""

import csv
from pathlib import Path


class Seating:
    """A state lists the guests of each table."""

    sense = "max"

    def __init__(self, liking, seats):
        self.liking, self.seats = liking, seats

    def start(self, rng):
        guests = sorted(self.liking)
        rng.shuffle(guests)
        return [guests[first : first + self.seats] for first in range(0, len(guests), self.seats)]

    def joy(self, guest, table):
        likes = self.liking[guest]
        return sum([likes.get(other, 0) for other in table])

    def cost(self, tables):
        return sum(self.joy(guest, table) for table in tables for guest in table) / 2

    def propose(self, tables, rng):
        """Swap two guests of different tables. Returns the change of cost, and the move."""
        i = rng.randrange(len(tables))
        j = (i + rng.randint(1, len(tables) - 1)) % len(tables)
        seat, other_seat = rng.randrange(len(tables[i])), rng.randrange(len(tables[j]))
        one, other = tables[i][seat], tables[j][other_seat]
        before = self.joy(one, tables[i]) + self.joy(other, tables[j])
        after = self.joy(one, tables[j]) + self.joy(other, tables[i])
        return after - before - 2 * self.liking[one].get(other, 0), (i, seat, j, other_seat)

    def commit(self, tables, move):
        i, seat, j, other_seat = move
        tables[i][seat], tables[j][other_seat] = tables[j][other_seat], tables[i][seat]

    def solution(self, tables):
        return sorted(sorted(table) for table in tables)


def make(seats=6):
    liking = {}
    with Path(__file__).with_name("guests.csv").open(encoding="utf-8") as file:
        for row in csv.DictReader(file):
            liking.setdefault(row["guest"], {})[row["other"]] = int(row["liking"])
            liking.setdefault(row["other"], {})[row["guest"]] = int(row["liking"])
    return Seating(liking, seats)
