"""Each judgement once, as a pure function: the gate, hosts, volatile values, money."""
