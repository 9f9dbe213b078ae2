import onnx
from playwright.sync_api import expect

from onnx_models.building import ATTENTION, branches, constants, local, model_of


def test_an_uploaded_model_is_drawn_by_module_and_follows_its_sizes(page, server, tmp_path):
    model = onnx.ModelProto()
    model.CopyFrom(ATTENTION)
    model.graph.node.append(onnx.helper.make_node("Mystery", ["flat"], ["end"], domain="custom"))
    onnx.save(model, tmp_path / "attention.onnx")
    page.goto(server)
    page.locator("input[type=file]").first.set_input_files(tmp_path / "attention.onnx")

    def node(text):
        return page.locator("g.node", has_text=text).first

    def colour(text):
        return node(text).locator("path, polygon").first.get_attribute("fill")

    expect(node("scores")).to_contain_text("past + seq")
    expect(node("Mystery")).to_contain_text("no rule")
    expect(page.get_by_text("Coloured by module scope.")).to_be_visible()
    assert colour("MatMul") == colour("Transpose") != colour("head")

    field = page.locator("[class*=st-key-number-]").filter(has_text="past").locator("input")
    field.fill("0")
    field.press("Enter")
    expect(node("cache")).to_contain_text("× 4 × 0 × 8")


def test_bodies_open_and_a_broken_precondition_shows_on_its_node(page, server, tmp_path):
    body = (
        constants(baked=[1, 4]) + f"t = If{branches('p = custom.Flat(x, baked)', 'q = Neg(x)')}(flag)"
        "  y = Relu(t)  end = com.microsoft.Inverse(x)"
    )
    functions = local("Flat (a, to) => (flat) { flat = Reshape(a, to) }")
    model = model_of("float[batch, 4] x, bool flag", body, outputs="y, float[batch, 9] end", functions=functions)
    onnx.save(model, tmp_path / "nested.onnx")
    page.goto(server)
    page.locator("input[type=file]").first.set_input_files(tmp_path / "nested.onnx")

    def node(text):
        return page.locator("g.node", has_text=text).first

    def set_size(name, value):
        field = page.locator("[class*=st-key-number-]").filter(has_text=name).locator("input")
        field.fill(value)
        field.press("Enter")

    expect(node("[batch, 9]")).to_contain_text("declared")
    expect(page.get_by_text("batch = 1, if flag[0] != 0 (for If #1)")).to_be_visible()
    set_size("flag", "1")
    expect(page.locator("[class*=st-key-number-]").filter(has_text="flag").locator("input")).to_have_value("1")
    set_size("batch", "7")
    expect(page.get_by_text("Not met: batch = 1")).to_be_visible()
    expect(page.locator(".ts-error", has_text="function Flat").first).to_contain_text("which is 28")
    expect(page.locator("g.node", has_text="does not run")).to_have_count(2)

    page.get_by_role("button", name="Open then_branch").click()
    node("custom::Flat").dblclick()
    expect(page.get_by_text("Flat, called by If #1 of test › custom::Flat #0 of yes (then_branch)")).to_be_visible()
    expect(node("flat")).to_contain_text("does not run")
    page.get_by_role("button", name="test", exact=True).click()
    expect(node("Relu")).to_be_visible()

    page.get_by_placeholder("Search").fill("Neg")
    page.get_by_text("in no (else_branch)").click()
    expect(page.get_by_text("no (else_branch), called by If #1 of test")).to_be_visible()
