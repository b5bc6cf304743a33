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
        """Change one second's thrust, and half of the time balance that in another second."""
        change = MAX_THRUST * rng.gauss(0.0, 1.0) * rng.random() ** 4
        one, other = rng.randrange(self.seconds), rng.randrange(self.seconds)
        before = thrust[one]
        thrust[one] = min(max(before + change, 0.0), MAX_THRUST)
        if rng.random() < 0.5:
            thrust[other] = min(max(thrust[other] + before - thrust[one], 0.0), MAX_THRUST)

    def solution(self, thrust):
        fuel, speed, height = self.fly(thrust)
        return {"thrust": thrust, "fuel": fuel, "final_speed": speed, "final_height": height}


def make(height=1500.0, speed=40.0, seconds=40):
    return Lander(float(height), float(speed), seconds)
