"""The half of site_survey.py that runs in the tab. It stands where JupyterLite's worker does."""

import inspect
import json
import os
import traceback

from pyodide_kernel import ipython_shell as shell
from pyodide_kernel import kernel_instance as kernel
from pyodide_kernel import stderr_stream, stdout_stream

from companion.authoring.rehearse import rehearse
from companion.tab import limits, loop
from companion.tab.kernel import REFUSED

texts, needs = [], []


def displayed(data, metadata, transient=None):
    texts.append(data.get("text/plain", "") + "\n")
    needs.append((metadata or {}).get(REFUSED))


stdout_stream.publish_stream_callback = lambda name, text: texts.append(text)
stderr_stream.publish_stream_callback = stdout_stream.publish_stream_callback
shell.display_pub.display_data_callback = displayed
shell.displayhook.publish_execution_result = lambda count, *result: displayed(*result)
shell.send_comm = lambda *message: None
os.chdir("/drive/notebooks")


def new_notebook():
    from companion import set_up

    shell.reset(new_session=False)
    set_up()


async def cell(source, id=None):
    texts.clear()
    needs.clear()
    kernel._parent_header = {"header": {}, "content": {}, "metadata": {"cellId": id}}
    reply = await kernel.run(source)
    text, error = "".join(texts), "\n".join(reply.get("traceback", []))
    if "Traceback (most recent call last)" in text:
        error += text
    return {"text": text, "error": error[-1500:], "needs": next(filter(None, needs), None)}


def answer(exercise, cells):
    try:
        with loop.no_running_loop():
            verdict = rehearse(exercise, *cells)
    except Exception as error:
        limit = limits.behind(error)
        needs = limit and [limit.need, limit.name]
        return {"outcome": None, "message": traceback.format_exc()[-1500:], "needs": needs}
    return {"outcome": verdict.outcome, "message": verdict.message, "needs": None}


async def ask(question):
    function, *arguments = json.loads(question)
    reply = globals()[function](*arguments)
    return json.dumps(await reply if inspect.isawaitable(reply) else reply)
