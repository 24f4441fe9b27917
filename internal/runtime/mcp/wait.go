package mcp

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"time"

	"github.com/lockstep/lockstep/internal/core/fault"
	"github.com/lockstep/lockstep/internal/runtime/limits"
	"github.com/lockstep/lockstep/internal/runtime/result"
)

// AnswerAfter has the client told, once wait has passed, that the call is still
// running. The call can then stay on this goroutine, where a hand-over would
// cost a tenth of a small one. [Call.Ended] must follow, unless the result is
// false because the transport cannot answer from outside.
func (c *Call) AnswerAfter(wait time.Duration) bool {
	x := c.exchange
	if x == nil || x.sendEarly == nil {
		return false
	}
	x.running = c
	if x.alarm == nil {
		x.rung = make(chan struct{}, 1)
		x.alarm = time.AfterFunc(wait, x.answerEarly)
	} else {
		x.alarm.Reset(wait)
	}
	return true
}

// Ended stops the clock of [Call.AnswerAfter].
func (c *Call) Ended() {
	if x := c.exchange; !x.alarm.Stop() {
		<-x.rung
	}
}

// GaveUp returns the result of a call that is still running when the wait for it
// ends, with the given error of a context.
func (c *Call) GaveUp(why error) *result.Result {
	if c.Tool.ReadOnly {
		return result.Refusal(limits.Interrupted(why))
	}
	return result.Refusal(fault.New(fault.OutcomeUnknown,
		"the wait ended while the write was still running; read the target before sending it again"))
}

func (x *exchange) answerEarly() {
	r := x.running.Progress.SoFar()
	if r == nil {
		r = x.running.GaveUp(context.DeadlineExceeded)
	}
	x.handler.appendResult(x, x.running, r)
	x.replied, x.sent = true, x.sendEarly(x)
	x.rung <- struct{}{}
}

// hijackWait bounds the sending of an early answer.
const hijackWait = 30 * time.Second

// sendByHijack answers a request whose goroutine is still busy, by taking over
// its connection and closing it.
func sendByHijack(x *exchange) bool {
	header := x.writer.Header().Clone()
	header["Content-Type"] = contentTypeJSON
	delete(header, "Content-Encoding") // the program's compressing writer is bypassed
	conn, _, err := http.NewResponseController(x.writer).Hijack()
	if err != nil {
		return false
	}
	defer conn.Close()
	response := http.Response{
		StatusCode: x.status, ProtoMajor: 1, ProtoMinor: 1, Header: header, Close: true,
		ContentLength: int64(len(x.reply)), Body: io.NopCloser(bytes.NewReader(x.reply)),
	}
	_ = conn.SetWriteDeadline(time.Now().Add(hijackWait))
	_ = response.Write(conn) // a caller that has gone cannot be told
	return true
}
