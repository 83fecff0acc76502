// JupyterLite's kernel takes this for Pyodide itself, and gets a Python that is ready for the course.
import { WORKSPACE } from "./drive.js";
import { startPython } from "./python.js";

const SIGALRM = 14;

export async function loadPyodide({ stdout, stderr }) {
  const { pyodide, release, drive } = await startPython({ stdout, stderr });

  // Python polls this for a signal while it runs, so the clock can be read with no second thread.
  let due = Infinity;
  pyodide.setInterruptBuffer({
    get 0() {
      if (due === Infinity || performance.now() < due) return 0;
      due = Infinity;
      return SIGALRM;
    },
    set 0(_) {},
  });

  // The kernel is about to mount its own drive over ours.
  pyodide.FS.mount = () => {};
  await drive.inTurn(() => {});
  pyodide.pyimport("companion.tab.kernel").start({
    workspace: WORKSPACE,
    onlyOnDesktop: release.onlyOnDesktop,
    ringIn: seconds => { due = performance.now() + 1000 * (seconds ?? Infinity); },
    inTurn: work => drive.inTurn(work),
  });
  return pyodide;
}
