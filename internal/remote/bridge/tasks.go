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
	switch jsonval.String(result, "resultType") {
	case "task":
		b.tasks.Add(jsonval.String(result, "taskId"), p)
		return true
	case "input_required":
		return true
	}
	return false
}

// admitTask treats a task's result as that of the call that began it. The
// token's other tasks are as far out of reach as their calls would be.
func (b *bridge) admitTask(m *message) error {
	call, known := b.tasks.Get(jsonval.String(m.params, "taskId"))
	if !known && !b.unrestrained() {
		return refuse("the task was not begun through this bridge")
	}
	m.mayWrite = m.method != methodGetTask && (call.mayWrite || !known)
	m.rewrite = func(task []byte) ([]byte, error) {
		result := jsonval.Get(task, "result")
		if result == nil || call.rewrite == nil {
			return task, nil
		}
		result, err := call.rewrite(result)
		return jsonval.With(task, "result", result), err
	}
	return unambiguous(m.params, "taskId")
}
