package step

import "io"

// Observer watches the work. A job's worker.Run is one.
type Observer interface {
	// Begin is told of pin, install, index, probe and publish.
	Begin(server, step string)
	// Said is given each line that a server prints during its probe.
	Said(server, line string)
	Log() io.Writer
	// BindProject is called when the work turns out to depend on the project.
	BindProject()
	// Confirm is asked just before the commit, which an error prevents.
	Confirm() error
}

// Unobserved is the Observer of work that is no job's.
type Unobserved struct{}

// Begin does nothing.
func (Unobserved) Begin(string, string) {}

// Said does nothing.
func (Unobserved) Said(string, string) {}

// Log discards.
func (Unobserved) Log() io.Writer { return io.Discard }

// BindProject does nothing.
func (Unobserved) BindProject() {}

// Confirm always agrees.
func (Unobserved) Confirm() error { return nil }
