"""Files for the tests: PDFs written by hand, and ONNX models small enough to need no hub."""

import json
import sys

HAS_ONNX = sys.version_info < (3, 15)  # as the marker in pyproject.toml
WORDS = "zebra stripes savanna rocket orbit fuel bread flour oven violin bow tune cafe"
SYNONYMS = {"loaf": "bread", "spacecraft": "rocket"}


def put(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())


def pdf(*pages, bookmarks=(), is_locked=False):
    """A page is a list of lines, or None for a scan. A bookmark is a title and a page from 0."""
    objects = [b"", b"", b"<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica >>"]

    def add(body):
        objects.append(body.encode() if isinstance(body, str) else body)
        return f"{len(objects)} 0 R"

    kids = []
    for lines in pages:
        shown = " ".join(f"({line}) Tj T*" for line in lines or ())
        drawn = f"BT /F1 12 Tf 14 TL 50 700 Td {shown} ET"
        drawn = "q 9 0 0 9 0 0 cm BI /W 1 /H 1 /BPC 8 /CS /G ID x EI Q" if lines is None else drawn
        content = add(f"<< /Length {len(drawn)} >>\nstream\n{drawn}\nendstream")
        about = "/MediaBox [0 0 612 792] /Resources << /Font << /F1 3 0 R >> >>"
        kids.append(add(f"<< /Type /Page /Parent 2 0 R {about} /Contents {content} >>"))
    following = ""
    for title, page in reversed(bookmarks):
        first = add(f"<< /Title ({title}) /Dest [{kids[page]} /Fit] {following} >>")
        following = f"/Next {first}"
    outline = f"/Outlines {add(f'<< /First {first} >>')}" if bookmarks else ""
    objects[0] = f"<< /Type /Catalog /Pages 2 0 R {outline} >>".encode()
    objects[1] = f"<< /Type /Pages /Kids [{' '.join(kids)}] /Count {len(kids)} >>".encode()
    cipher = f"<< /Filter /Standard /V 1 /R 2 /P -4 /O <{'ab' * 32}> /U <{'cd' * 32}> >>"
    lock = f"/Encrypt {add(cipher)} /ID [<00> <00>]" if is_locked else ""
    data, table = b"%PDF-1.4\n", "0000000000 65535 f \n"
    for number, body in enumerate(objects, 1):
        table += f"{len(data):010} 00000 n \n"
        data += b"%d 0 obj\n%b\nendobj\n" % (number, body)
    size = len(objects) + 1
    end = f"xref\n0 {size}\n{table}trailer\n<< /Size {size} /Root 1 0 R {lock} >>\n"
    return data + f"{end}startxref\n{len(data)}\n%%EOF\n".encode()


def onnx_model(folder, *, seed=0, favourite=None):
    """An embedder in which each known word has its own axis, which its synonyms share.

    With a `favourite` it is a cross-encoder, which scores a pair by how often it holds that word.
    """
    import numpy as np
    from onnx import TensorProto, helper, numpy_helper, save

    vocabulary = ["[UNK]", *WORDS.split(), *SYNONYMS]
    axes = [vocabulary.index(SYNONYMS.get(word, word)) for word in vocabulary]
    table = np.roll(np.eye(len(vocabulary), dtype=np.float32)[axes], seed, axis=1)
    table[0] = 0
    nodes = [helper.make_node("Gather", ["table", "input_ids"], ["out"])]
    if favourite:
        table = table[:, [vocabulary.index(favourite)]]
        nodes[0].output[0] = "each"
        nodes.append(helper.make_node("ReduceSum", ["each"], ["out"], axes=[1], keepdims=0))
    graph = helper.make_graph(
        nodes,
        "tiny",
        [helper.make_tensor_value_info("input_ids", TensorProto.INT64, ["batch", "tokens"])],
        [helper.make_tensor_value_info("out", TensorProto.FLOAT, None)],
        [numpy_helper.from_array(table, "table")],
    )
    (folder / "onnx").mkdir(parents=True, exist_ok=True)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 11)], ir_version=8)
    save(model, folder / "onnx/model.onnx")
    switches = dict.fromkeys(["clean_text", "handle_chinese_chars", "lowercase"], True)
    pieces = {"unk_token": "[UNK]", "continuing_subword_prefix": "##"}
    pieces |= {"max_input_chars_per_word": 100, "vocab": {w: n for n, w in enumerate(vocabulary)}}
    tokenizer = {
        **dict.fromkeys(["truncation", "padding", "post_processor", "decoder"]),
        "version": "1.0",
        "added_tokens": [],
        "normalizer": {"type": "BertNormalizer", "strip_accents": None, **switches},
        "pre_tokenizer": {"type": "BertPreTokenizer"},
        "model": {"type": "WordPiece", **pieces},
    }
    (folder / "tokenizer.json").write_text(json.dumps(tokenizer))
    return folder
