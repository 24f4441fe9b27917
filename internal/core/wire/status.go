package wire

import "net/http"

// MemberStatus holds the status of a result that [IsAnswer].
const MemberStatus = "_status"

// IsAnswer reports whether a 3xx status is a success for a tool whose operation
// declares it. The others say that the request is yet to be made, elsewhere.
func IsAnswer(status int, readOnly bool) bool {
	return status == http.StatusFound || status == http.StatusSeeOther || status == http.StatusNotModified ||
		status == http.StatusTemporaryRedirect && readOnly
}

// HasBody is false for the statuses whose body net/http would not send.
func HasBody(status int) bool {
	return status != http.StatusNoContent && status != http.StatusNotModified
}

// MaxUnstatedLength is the size of body up to which net/http sets Content-Length by itself.
const MaxUnstatedLength = 2048
