import onnx
from playwright.sync_api import expect

from onnx_models.building import ATTENTION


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

    field = page.get_by_test_id("stNumberInput").filter(has_text="past").locator("input")
    field.fill("0")
    field.press("Enter")
    expect(node("cache")).to_contain_text("× 4 × 0 × 8")
