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
    explain how this general computer science concept works
    what does this term mean?
    which programming language should I learn?
    help me prepare for a job interview
    how do I do this on my laptop or phone?
    which product should I buy?
    convert these units
    calculate a percentage
    write a formula for my spreadsheet
    give me advice about money and savings
    I have a question about my health
    what is the capital of that country?
    suggest a name for my pet
    write an email to my manager
    write a social media post
    who invented it, and when?
    a science question
    what time is it there?
    summarise our conversation
    how much longer will you take?
    stop for now, we'll continue later
    sorry, ignore that
    which AI model are you?
    what's your opinion?
    ideas for a birthday present
    how do I fix something around the house?
    how do I get fit?
    it worked, well done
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
