//go:build generate

package lockstep

//go:generate go tool lockstep generate
