package mcp

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/lockstep/lockstep/internal/core/call"
	"github.com/lockstep/lockstep/internal/core/fault"
	"github.com/lockstep/lockstep/internal/core/jsonval"
	"github.com/lockstep/lockstep/internal/core/wire"
	"github.com/lockstep/lockstep/internal/runtime/binding"
)

// lastBatchVersion is the last version of the protocol that has batches.
const lastBatchVersion = "2025-03-26"

var contentTypeJSON = []string{"application/json"}

// ServeHTTP answers a request to /mcp from an authenticated caller. It returns
// a refusal for its own caller to write.
func (h *Handler) ServeHTTP(w http.ResponseWriter, r *http.Request, caller call.Caller) *fault.Error {
	body, err := h.readMessage(r)
	if err != nil {
		return err
	}
	version := only(r.Header, wire.HeaderVersion)
	x := h.newExchange(Origin{Caller: caller, Transport: "mcp", Request: r, Version: version}, body)
	defer x.release()
	switch {
	case isBatch(body) && (version > lastBatchVersion || !slices.Contains(legacyVersions, version)):
		return fault.New(fault.BadRequest, "only versions of the protocol up to %s have batches", lastBatchVersion)
	case isBatch(body):
		if err := h.answerBatch(r.Context(), x); err != nil {
			return err
		}
	case x.problem() != "" || x.fitsHeaders(r.Header, version):
		if _, ok := w.(http.Hijacker); ok && r.ProtoMajor == 1 {
			x.writer, x.sendEarly = w, sendByHijack
		}
		h.answer(r.Context(), x)
		if x.sent {
			return nil
		}
	case x.isOwn() && x.taskID != nil && x.hasValidMeta():
		// The SDK does not know these methods.
		x.fail(sdk.CodeHeaderMismatch, "the headers must repeat the version, the method and the taskId", nil)
		x.status = http.StatusBadRequest
	default:
		// The SDK answers the other modern methods, and words what is wrong with headers.
		r = r.Clone(r.Context())
		r.Header.Set("Accept", "application/json, "+wire.MediaEventStream)
		r.Body = io.NopCloser(bytes.NewReader(body))
		h.sdk().http.ServeHTTP(w, r)
		return nil
	}
	if x.challenge != nil {
		return x.challenge
	}
	if h.Hold != nil {
		defer h.Hold(caller, len(x.reply))()
	}
	header := w.Header()
	header["Content-Type"] = contentTypeJSON
	if size := len(x.reply) + len(x.shared) + len(x.tail); size > wire.MaxUnstatedLength {
		header["Content-Length"] = []string{strconv.Itoa(size)}
	}
	w.WriteHeader(x.status)
	for _, piece := range [...][]byte{x.reply, x.shared, x.tail} {
		if len(piece) > 0 {
			_, _ = w.Write(piece) // a caller that has gone cannot be told
		}
	}
	return nil
}

// readMessage returns the body of a request, which is one JSON value.
func (h *Handler) readMessage(r *http.Request) ([]byte, *fault.Error) {
	switch {
	case r.Method != http.MethodPost:
		refusal := fault.New(fault.MethodNotAllowed, "MCP messages are sent by POST")
		return nil, refusal.WithHeader("Allow", http.MethodPost)
	case wire.Essence(only(r.Header, "Content-Type")) != "application/json":
		return nil, fault.New(fault.UnsupportedMediaType, "MCP messages are sent as application/json")
	}
	body, err := binding.ReadBody(r, int64(h.MaxRequestBytes))
	switch {
	case err != nil && err.Code == fault.PayloadTooLarge:
		err = h.explainSize(err)
	case err == nil && !jsonval.Valid(body):
		err = fault.New(fault.BadRequest, "the body is not one JSON value")
	}
	return body, err
}

// explainSize adds to the refusal of an oversize message what that means for an upload.
func (h *Handler) explainSize(err *fault.Error) *fault.Error {
	const envelopeBytes = 512
	err.Message += fmt.Sprintf(
		"; a file travels as base64, so may have about %d bytes; send a larger one by its route, or with --files",
		base64.StdEncoding.DecodedLen(max(h.MaxRequestBytes-envelopeBytes, 0)))
	return err
}

// only returns a header's one value, "" for none, and for several a text that
// matches nothing.
func only(header http.Header, name string) string {
	switch values := header[name]; len(values) {
	case 0:
		return ""
	case 1:
		return values[0]
	}
	return "\x00"
}

// fitsHeaders reports whether [Handler.answer] can take the message: it is a
// legacy one, or one of ours whose headers say what its body says.
func (x *exchange) fitsHeaders(header http.Header, version string) bool {
	if version != modernVersion {
		return slices.Contains(legacyVersions, version) && (is(x.version, "") || is(x.version, version))
	}
	if !x.isOwn() || !x.isModern() || !x.hasValidMeta() || !is(x.method, only(header, wire.HeaderMethod)) {
		return false
	}
	name := only(header, wire.HeaderName)
	if wrapped, ok := strings.CutPrefix(name, "=?base64?"); ok {
		decoded, _ := base64.StdEncoding.DecodeString(strings.TrimSuffix(wrapped, "?="))
		name = string(decoded)
	}
	switch string(jsonval.Unquote(x.method)) {
	case methodCall:
		return is(x.name, name)
	case methodRead:
		return is(x.uri, name)
	case methodGetTask, methodUpdateTask, methodCancelTask:
		return is(x.taskID, name)
	}
	return true
}
