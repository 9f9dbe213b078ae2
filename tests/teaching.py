"""The built-in lessons, for the tests that go through them."""

from functools import cache

from tilescope.lessons import folder, prose, translation


@cache
def course():
    return {file.name: file.open() for file in folder.lessons_in(translation.BUILT_IN)}


def texts_of(slide):
    """All that a step says, in the order in which it is read, but for its title."""
    step, question = slide.step, slide.step.question
    texts = [
        text
        for part in (step.text, *((question.ask, question.explain) if question else ()))
        for text in prose.paragraphs(part)
    ]
    labels = map(slide.example.label, slide.example.function.operations)
    return list(filter(None, [*texts, *(slider.label for slider in slide.sliders.values()), *labels]))


def course_messages():
    found = []
    for lesson in course().values():
        found += [lesson.title, lesson.summary]
        found += [text for slide in lesson.slides for text in (slide.step.title, *texts_of(slide))]
    return list(dict.fromkeys(found))


# A wrong and a right answer to each question, by lesson and step. The right ones are worked out on paper.
ANSWERS = {
    "valid-shapes": {4: ("11 x 2", "8x2"), 5: ("n", "8 - max(8 - n, 0)")},
    "tail-tile": {2: ("8, 4", "5 × 4"), 3: ("n % 8", "min(8, n - i*8)"), 4: ("3 x 4", "[4，3]")},
    "reductions": {2: ("12", "9"), 4: ("3 x 2", "1 2")},
    "matmul": {2: ("5 x 2", "5*3"), 3: ("[M, K]", "M x N")},
    "subgraphs": {2: ("8, 3", "(n, 3)"), 3: ("c", "b")},
    "unknowns": {2: ("[4, 2]", "[-1, 2]"), 3: ("[-1, 3]", "1, 3"), 4: ("[-1, -1]", "[-2]")},
    "real-bug": {2: ("negated", "rows"), 3: ("8", "clamp(n - 8*i, 0, 8)")},
    "compiler": {2: ("the compiler", "the kernel"), 3: ("the kernel", "the compiler"), 4: ("18", "12")},
}
