package bridge

import "github.com/lockstep/lockstep/internal/core/jsonval"

// The methods of the tasks extension.
const (
	methodGetTask    = "tasks/get"
	methodUpdateTask = "tasks/update"
	methodCancelTask = "tasks/cancel"
)

// unfinished reports whether a result is a question or a task, so that the
// tool's own is still to come. It keeps the plan of a task for then.
func (b *bridge) unfinished(result []byte, p plan) bool {
	switch text(jsonval.Get(result, "resultType")) {
	case "task":
		b.tasks.Add(text(jsonval.Get(result, "taskId")), p)
		return true
	case "input_required":
		return true
	}
	return false
}

// admitTask treats a task's result as that of the call that began it. The
// token's other tasks are as far out of reach as their calls would be.
func (b *bridge) admitTask(m *message) (plan, error) {
	if err := m.params.unambiguous("taskId"); err != nil {
		return plan{}, err
	}
	call, known := b.tasks.Get(text(m.params.get("taskId")))
	if !known && (b.Bound != "" || !b.Write) {
		return plan{}, refuse("the task was not begun through this bridge")
	}
	p := plan{mayWrite: m.method != methodGetTask && (call.mayWrite || !known)}
	if call.rewrite == nil {
		return p, nil
	}
	p.rewrite = func(task object) (object, error) {
		if task.get("result") == nil {
			return nil, nil
		}
		result, err := call.rewrite(asObject(task.get("result")))
		if result == nil {
			return nil, err
		}
		return task.with("result", result.encode()), err
	}
	return p, nil
}
