"""Land on Mars with as little fuel as possible. A state is the thrust for each second."""

import math
from typing import NamedTuple

import numpy as np

import solvers

GRAVITY = 3.711  # m/s²
MAX_THRUST = 8.0  # m/s²
SAFE_SPEED = 2.0  # m/s


@solvers.compiled
class Lander(NamedTuple):
    height: float  # m
    speed: float  # m/s, downwards
    seconds: int

    def start(self, rng):
        thrust = np.empty(self.seconds)
        for second in range(self.seconds):
            thrust[second] = rng.uniform(0.0, MAX_THRUST)
        return thrust

    def fly(self, thrust):
        """The fuel burnt (as m/s), the speed and the height at touchdown or when time is up."""
        height, speed, fuel = self.height, self.speed, 0.0
        for burn in thrust:
            gain = GRAVITY - burn
            squared = speed * speed + 2.0 * gain * height
            if squared >= 0.0 and 2.0 * height <= speed + math.sqrt(squared):
                touchdown = math.sqrt(squared)
                return fuel + burn * 2.0 * height / (speed + touchdown), touchdown, 0.0
            height -= speed + gain / 2.0
            speed += gain
            fuel += burn
        return fuel, speed, height

    def cost(self, thrust):
        fuel, speed, height = self.fly(thrust)
        return fuel + 3.0 * max(0.0, abs(speed) - SAFE_SPEED) + height

    def neighbour(self, thrust, rng):
        """Change the thrust of one second, and make up for that in up to two others.

        Making up in two keeps both the speed and the height that the lander has after all three.
        """
        n = self.seconds
        a, b, c = rng.randrange(n), rng.randrange(n), rng.randrange(n)
        change = self.nudge(thrust, a, MAX_THRUST * rng.gauss(0.0, 1.0) * rng.random() ** 4)
        if b == c or rng.random() < 0.5:
            self.nudge(thrust, b, -change * rng.randrange(2))
        else:
            self.nudge(thrust, b, change * (c - a) / (b - c))
            self.nudge(thrust, c, change * (a - b) / (b - c))

    def nudge(self, thrust, second, change):
        before = thrust[second]
        thrust[second] = min(max(before + change, 0.0), MAX_THRUST)
        return thrust[second] - before

    def solution(self, thrust):
        fuel, speed, height = self.fly(thrust)
        return {"thrust": thrust, "fuel": fuel, "final_speed": speed, "final_height": height}


def make(height=1500.0, speed=40.0, seconds=40):
    return Lander(float(height), float(speed), seconds)
