def flipped(sides, place):
    return [-side if index == place else side for index, side in enumerate(sides)]
