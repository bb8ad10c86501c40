"""Things said to any agent on any project. They show what a prompt looks like when no record can fit it."""

_SMALL_TALK = """
    yes, go ahead
    ok do that
    thank you, that's great
    no, wait
    carry on
    try again
    undo that
    what do you mean?
    can you explain that?
    make it shorter
    good morning
    I'll be back in a minute
    are you sure?
    what did you just do?
    sounds good to me
    use the second option
    that's wrong
    who are you?
    tell me a joke
    write a poem
    what's the weather like?
    recommend a book or a film
    what should I cook for dinner?
    plan a trip for me
    translate this sentence into French
    solve this maths problem
    who won the game?
    what day is it?
    I have a question about history
    I need some personal advice
    draft a message to a friend
    what is the difference between these two concepts?
"""
_ROUTINE_WORK = """
    fix the bug
    add a new feature
    change the code
    implement this function
    it doesn't work
    update the file
    there is an error
    make this configurable
    refactor this
    add an option for it
    how does this work in the project?
    users are reporting a problem
"""
SMALL_TALK = [line.strip() for line in _SMALL_TALK.strip().splitlines()]
ROUTINE_WORK = [line.strip() for line in _ROUTINE_WORK.strip().splitlines()]
