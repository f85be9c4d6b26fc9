"""A language model as the teacher, on any server that speaks OpenAI's protocol for chat."""
