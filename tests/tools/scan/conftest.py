from tests.judge.subgroups.conftest import people, policy

__all__ = ["people", "policy"]
