from tests.support.fake_anthropic import claude  # noqa: F401
