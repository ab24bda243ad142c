from agents.core.cache import SizedCache


def test_the_oldest_values_go_once_the_sizes_pass_the_capacity():
    cache = SizedCache(10)
    for key in "abac":
        cache.put(key, key.upper(), 4)
    assert list(map(cache.get, "abc")) == ["A", None, "C"]
    cache.discard("c")
    cache.put("d", "D", 6)
    assert list(map(cache.get, "acd")) == ["A", None, "D"]
    cache.put("e", "E", 11)
    assert list(map(cache.get, "ade")) == [None] * 3
