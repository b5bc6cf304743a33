class Heaps:
    """Raises in one restart out of three."""

    def __init__(self, count=12):
        self.numbers = [3 * i * i + 1 for i in range(count)]

    def start(self, rng):
        if rng.random() < 0.33:
            raise RuntimeError("an unlucky start")
        return [rng.choice([-1, 1]) for _ in self.numbers]

    def cost(self, signs):
        return abs(sum(s * n for s, n in zip(signs, self.numbers, strict=True)))

    def neighbour(self, signs, rng):
        signs[rng.randrange(len(signs))] *= -1
