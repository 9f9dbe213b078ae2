"""The examples that end each `--help`."""

_OF_COMMAND = {
    "serve": {
        "serve test_norm.py": "explore a kernel, and follow each save",
        "serve output/": "explore a compiler run",
        "serve": "start with the samples and lessons",
        "serve --lessons lessons/": "teach your own lessons",
    },
    "check": {
        "check test_norm.py::test_tail": "check each kernel that the test calls, for all sizes",
        "check output/": "find the bugs in a run; exit with 1 if there is one",
        "check output/ --assume 'x.shape[0] % 8 == 0'": "only at the sizes that you pass",
        "check output/ --strict": "in CI: exit with 0 only if the verdict is passed",
        "check --explain padding-leak": "what a code means, with an example",
        "check output/ --ignore needs --format json": "for a script",
    },
    "run": {
        "run test_norm.py -- --rows 70": "run the file, with its kernels computed on the CPU",
        "run output/ --inputs in.npz --expect want.npz": "compute it on a CPU, and say where it is wrong",
        "run output/ --bind 'x.shape[0]=70' --save out.npz": "on seeded inputs",
        "run output/ --pass last --exact": "the leaves that the chip would run, in float64",
    },
    "infer": {
        "infer output/ --bind 'x.shape[0]=70'": "each valid shape, in every iteration",
        "infer output/ --pass tensor --name 'n=x.shape[0]'": "before tiling, with a short name",
        "infer graph.json --policy derive --format csv": "from the inputs alone, for a spreadsheet",
    },
    "diff": {
        "diff output/ fixed/": "what a change to the kernel did",
        "diff output/ --pass InferDynShape": "what one pass did",
    },
    "render": {
        "render output/ -o graph.html": "one page that works offline",
        "render graph.json --colour memory -o graph.svg": "a picture, coloured by memory",
        "render graph.json --format dot -o -": "DOT, for a pipe",
    },
    "report": {
        "report output/ --bind 'x.shape[0]=70'": "memory use and padding at one size",
        "report output/ --sweep 'x.shape[0]=1..64'": "padding over a range of sizes",
    },
    "list": {
        "list output/": "its runs, or one run's passes",
        "list output/ --pass block": "the functions of a pass",
    },
    "rules": {
        "rules reshape view": "the formulas of some opcodes",
        "rules --rules my_rules.py --format csv": "all of them, and your own",
    },
    "op": {
        "op ReduceSum": "the definition, and an example to start from",
        "op ReduceSum -i 'float16[n,3,4]' -i '{1}'": "inputs in declared order",
        "op SoftmaxV2 -i 'x=[1..8,16]' -a 'axes=[1]'": "an input by name, and an attribute",
        "op --cases cases.jsonl": "an answer for each line",
    },
}


def examples_of(command: str) -> str:
    return _listed(_OF_COMMAND[command])


def first_examples() -> str:
    return _listed(dict(next(iter(examples.items())) for examples in _OF_COMMAND.values()))


def _listed(examples: dict[str, str]) -> str:
    width = max(map(len, examples))
    return "examples:\n" + "".join(f"  tilescope {words:{width}}  # {what}\n" for words, what in examples.items())
