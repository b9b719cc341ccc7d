"""The arithmetic of launch grids. Triton's own functions cost microseconds a call."""


def cdiv(total: int, block: int) -> int:
    return -(-total // block)


def next_power_of_2(n: int) -> int:
    return 1 << max(0, n - 1).bit_length()
