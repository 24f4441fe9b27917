package mcp

import (
	"context"
	"crypto/rand"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/lockstep/lockstep/internal/core/fault"
	"github.com/lockstep/lockstep/internal/core/jsonval"
	"github.com/lockstep/lockstep/internal/runtime/result"
	"github.com/lockstep/lockstep/internal/runtime/state"
)

const (
	methodGetTask    = "tasks/get"
	methodUpdateTask = "tasks/update"
	methodCancelTask = "tasks/cancel"

	taskWorking   = "working"
	taskCompleted = "completed"
	taskCancelled = "cancelled"

	// taskLife is how long a task is kept after its last change.
	taskLife = time.Hour
	// The replica that runs a call touches its task at each heartbeat, and is
	// taken for dead after maxSilence.
	heartbeat  = 2 * time.Second
	maxSilence = 15 * time.Second
	// taskPoll is how often clients are told to ask.
	taskPoll = time.Second
)

var (
	taskMethods = []string{methodGetTask, methodUpdateTask, methodCancelTask}
	// taskRate bounds what one actor can have kept.
	taskRate = state.Rate{Count: 200, Period: taskLife}
)

// A task is a call that goes on after its request was answered: one that is
// still running here, or a job that the API has accepted.
type task struct {
	id string
	// stored is the text that the store held when the task was last read or written.
	stored []byte

	Actor   string    `json:"actor"`
	Tool    string    `json:"tool"`
	Write   bool      `json:"write,omitzero"`
	Status  string    `json:"status"`
	Created time.Time `json:"created"`
	Updated time.Time `json:"updated"`
	// Job is set once the API has answered 202, and Accepted is that answer.
	Job      *result.Job    `json:"job,omitzero"`
	Accepted jsontext.Value `json:"accepted,omitzero"`
	// Result is that of tools/call, once the task has completed.
	Result jsontext.Value `json:"result,omitzero"`
}

const taskKeyPrefix = state.Unique + "task/"

// save stores a task's changes, and reports false if another change came first.
func (h *Handler) save(ctx context.Context, t *task) (bool, error) {
	t.Updated = time.Now().UTC()
	text, err := json.Marshal(t, lenient)
	if err != nil {
		return false, err
	}
	saved, err := h.State.Swap(ctx, taskKeyPrefix+t.id, t.stored, text, taskLife)
	if saved {
		t.stored = text
	}
	return saved, err
}

// lenient lets a result through as it was encoded.
var lenient = json.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.PreserveRawStrings(true))

// load returns nil for a task that is not kept.
func (h *Handler) load(ctx context.Context, id string) (*task, error) {
	text, err := h.State.Get(ctx, taskKeyPrefix+id)
	if text == nil {
		return nil, err
	}
	t := &task{id: id, stored: text}
	return t, json.Unmarshal(text, t, lenient)
}

// change applies edit to a task that is still working, and returns it as stored, or nil.
func (h *Handler) change(ctx context.Context, id string, edit func(*task)) (*task, error) {
	for {
		t, err := h.load(ctx, id)
		if err != nil || t == nil || t.Status != taskWorking {
			return t, err
		}
		edit(t)
		if saved, err := h.save(ctx, t); saved || err != nil {
			return t, err
		}
	}
}

// startTask replies with a task in place of a result that has a Later or a Job,
// and reports whether it could.
func (h *Handler) startTask(ctx context.Context, x *exchange, c *Call, r *result.Result) bool {
	t := &task{
		id: rand.Text(), Actor: c.Caller.Actor, Tool: c.Tool.Name, Write: !c.Tool.ReadOnly,
		Status: taskWorking, Created: time.Now().UTC(),
	}
	if r.Job != nil {
		h.settle(t, c, r)
	}
	err := ctx.Err() // a client that has left would never learn the id
	if err == nil {
		err = h.admitTask(ctx, t)
	}
	switch {
	case r.Later == nil:
	case err == nil:
		go h.keep(t.id, c, r.Later)
	default:
		r.Later.Cancel()
		r.Later.Stored()
	}
	if err == nil {
		h.replyTask(x, "task", t)
	} else if ctx.Err() == nil {
		h.Logger.Warn("a call could not become a task", "tool", t.Tool, "actor", t.Actor, "error", err)
	}
	return err == nil
}

func (h *Handler) admitTask(ctx context.Context, t *task) error {
	wait, err := h.State.Allow(ctx, "tasks/"+t.Actor, taskRate)
	if wait > 0 {
		return fmt.Errorf("the actor is over the limit of %d tasks an hour", taskRate.Count)
	}
	if err == nil {
		_, err = h.save(ctx, t) // nothing else has the id
	}
	return err
}

// settle gives a task the result of its call.
func (h *Handler) settle(t *task, c *Call, r *result.Result) {
	if r = h.fit(c, r); r.Job != nil {
		t.Job, t.Accepted = r.Job, slices.Concat(r.Structured, r.Headers) // it has one or the other
		return
	}
	t.Status, t.Result = taskCompleted, append(r.AppendMembers([]byte("{")), `,"resultType":"complete"}`...)
}

// keep shows that a task's call is running until its result comes, and then
// stores that.
func (h *Handler) keep(id string, c *Call, later *result.Later) {
	defer later.Stored()
	ctx, ticker := context.Background(), time.NewTicker(heartbeat)
	defer ticker.Stop()
	var r *result.Result
	for r == nil {
		select {
		case r = <-later.Done:
		case <-ticker.C:
			if t, _ := h.change(ctx, id, func(*task) {}); t != nil && t.Status == taskCancelled {
				later.Cancel()
			}
		}
	}
	defer r.Release()
	if r.Question != nil {
		r = result.Refusal(fault.New(fault.Forbidden, "the call needs an approval, and has not run; send it again"))
	}
	for deadline := time.Now().Add(maxSilence); ; <-ticker.C {
		_, err := h.change(ctx, id, func(t *task) { h.settle(t, c, r) })
		if err == nil {
			return
		}
		if time.Now().After(deadline) {
			h.Logger.Error("a task's result could not be stored", "tool", c.Tool.Name, "error", err)
			return
		}
	}
}

// answerTask answers tasks/get, tasks/update and tasks/cancel.
func (h *Handler) answerTask(ctx context.Context, x *exchange) {
	if !x.Tasks {
		x.fail(sdk.CodeMissingRequiredClientCapabilities, "the request does not declare "+extensionTasks,
			[]byte(`{"requiredCapabilities":{"extensions":{"`+extensionTasks+`":{}}}}`))
		return
	}
	t, err := h.load(ctx, string(jsonval.Unquote(x.taskID)))
	switch {
	case err != nil:
	case t == nil || t.Actor != x.Caller.Actor:
		t = nil
	case is(x.method, methodCancelTask) && (!t.Write || t.Job != nil):
		// A running write is not stopped, and its answer is still wanted.
		t, err = h.change(ctx, t.id, func(t *task) { t.Status = taskCancelled })
	case !is(x.method, methodGetTask) || t.Status != taskWorking:
	case t.Job != nil:
		t, err = h.followJob(ctx, x, t)
	case time.Since(t.Updated) > maxSilence:
		// This is not stored: a replica that was only cut off may yet deliver.
		h.settle(t, &Call{}, result.Refusal(abandoned(t)))
	}
	switch {
	case err != nil:
		h.Logger.Error("a task could not be reached", "error", err)
		x.fail(jsonrpc.CodeInternalError, "the store of tasks is out of reach; ask again", nil)
	case t == nil:
		x.fail(jsonrpc.CodeInvalidParams, "unknown task", nil)
	case is(x.method, methodGetTask):
		h.replyTask(x, "complete", t)
	default:
		x.reply = append(append(append(x.reply, `"resultType":"complete"`...), h.modernMeta...), "}}"...)
	}
}

func abandoned(t *task) *fault.Error {
	if t.Write {
		return fault.New(fault.OutcomeUnknown,
			"the server that ran the write has stopped; read the target before sending it again")
	}
	return fault.New(fault.ServiceUnavailable, "the server that ran the call has stopped")
}

func (h *Handler) replyTask(x *exchange, resultType string, t *task) {
	const milliseconds = "2006-01-02T15:04:05.000Z"
	x.reply = fmt.Appendf(x.reply,
		`"resultType":%q,"taskId":%q,"status":%q,"createdAt":%q,"lastUpdatedAt":%q,"ttlMs":%d,"pollIntervalMs":%d`,
		resultType, t.id, t.Status, t.Created.Format(milliseconds), t.Updated.Format(milliseconds),
		(t.Updated.Sub(t.Created) + taskLife).Milliseconds(), taskPoll.Milliseconds())
	if t.Result != nil && resultType == "complete" {
		x.reply = append(jsonval.AppendName(x.reply, "result"), t.Result...)
	}
	x.reply = append(append(x.reply, h.modernMeta...), "}}"...)
}

// followJob reads a task's job, as the caller and through the whole chain, and
// completes the task if the job is over.
func (h *Handler) followJob(ctx context.Context, x *exchange, t *task) (*task, error) {
	c := &Call{Origin: x.Origin, Tool: h.tools[t.Job.Tool], Arguments: t.Job.Arguments}
	c.Tasks, c.Elicitation = false, false
	r := result.Refusal(fault.New(fault.NotFound, "%s is no longer offered", t.Job.Tool))
	if c.Tool != nil {
		r = h.Execute(ctx, c)
	}
	defer r.Release()
	// A job may never say that it is over: its location may be a machine that is "running".
	if unfinished(r) && time.Since(t.Created) < taskLife {
		return h.change(ctx, t.id, func(*task) {})
	}
	outcome := h.fit(c, r)
	outcome.Job = nil
	// A refusal of the read must not pass for one of the write, and a client holds
	// the result to the output schema of the tool that it called.
	if called := h.tools[t.Tool]; outcome.IsError || called != nil && called.Output != nil {
		job := outcome.Structured
		if outcome.IsError {
			job = outcome.Text
		} else if job == nil {
			job = jsonval.AppendString(nil, outcome.Text)
		}
		outcome = &result.Result{Structured: jsonval.AddMember(t.Accepted.Clone(), "_job", job)}
	}
	return h.change(ctx, t.id, func(t *task) {
		h.settle(t, &Call{}, outcome)
		t.Job, t.Accepted = nil, nil
	})
}

// busyWords are the values of a job's status that say that it is not over.
var busyWords = strings.Fields(`accepted building canceling cancelling creating deleting deploying executing
	initializing inprogress notstarted pending processing provisioning queued retrying running scheduled
	started starting stopping submitted updating waiting working`)

// unfinished reports whether a read of a job shows it going on, or failed in a
// way that the next may not.
func unfinished(r *result.Result) bool {
	if r.IsError {
		passing := r.Status == http.StatusTooManyRequests || r.Status >= http.StatusInternalServerError
		return passing || r.Status == 0
	}
	const depth = 2 // as in data.attributes.status
	return r.Status == http.StatusAccepted || isBusy(r.Structured, depth)
}

var withoutSeparators = strings.NewReplacer("_", "", "-", "", " ", "")

// isBusy reports whether an object says that a job is going on. Only one that has
// no status of its own is judged by the objects within it, down to depth.
func isBusy(object []byte, depth int) bool {
	var stated, within bool
	for name, value := range jsonval.Members(object) {
		switch key := strings.ToLower(string(name)); {
		case value[0] == '{':
			within = within || depth > 0 && isBusy(value, depth-1)
		case key == "done" && string(value) == "false":
			return true
		case key == "done" || key == "status" || key == "state" || key == "phase":
			word := withoutSeparators.Replace(strings.ToLower(string(jsonval.Unquote(value))))
			if slices.Contains(busyWords, word) {
				return true
			}
			stated = true
		}
	}
	return within && !stated
}
