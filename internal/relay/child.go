package relay

import (
	"cmp"
	"errors"
	"io"
	"os"
	"sync"
	"syscall"
	"time"

	"github.com/mcpprep/mcpprep/internal/base/process"
)

const (
	// leaveGrace is how long a server has to leave by itself once its pipes are closed.
	leaveGrace = time.Second
	// maxPipeBytes is the most that a pipe can be made to hold.
	maxPipeBytes = 1 << 20
)

// Starter starts a server's process with these files as its stdin, stdout and stderr.
type Starter func(files []*os.File) (*process.Tied, error)

// child is a Server that is a process.
type child struct {
	*process.Tied
	stdin, stdout *os.File
	lines         *lines
	printing      sync.WaitGroup
	witness       witness
}

func startChild(start Starter, stderr io.Writer, spokenTo func() bool) (*child, error) {
	theirIn, in, inErr := os.Pipe()
	out, theirOut, outErr := os.Pipe()
	printed, theirErr, printedErr := os.Pipe()
	defer closeAll(theirIn, theirOut, theirErr)
	c := &child{stdin: in, stdout: out, lines: newLines(&outlet{pipe: out}, spokenTo)}
	err := cmp.Or(inErr, outErr, printedErr)
	if err == nil {
		c.Tied, err = start([]*os.File{theirIn, theirOut, theirErr})
	}
	if err != nil {
		closeAll(in, out, printed)
		return nil, err
	}
	c.witness.start() // after the server, which must have had all that this reports
	c.printing.Go(func() {
		defer printed.Close()
		_, _ = io.CopyBuffer(stderr, &outlet{pipe: printed}, make([]byte, 4<<10))
	})
	go func() {
		<-c.Done()
		_, _, _ = in.Close(), out.SetReadDeadline(time.Now()), printed.SetReadDeadline(time.Now())
	}()
	return c, nil
}

func closeAll(files ...*os.File) {
	for _, file := range files {
		_ = file.Close()
	}
}

// pass sees to it that the server gets a signal once. It reports whether the server is still there.
func (c *child) pass(number syscall.Signal) bool {
	if c.witness.saw(number) {
		number = 0
	}
	return c.Signal(number)
}

func (c *child) Send(line []byte) { _, _ = c.stdin.Write(line) }

func (c *child) Receive() ([]byte, error) {
	if line, err := c.lines.next(); err == nil {
		return line, nil
	}
	_ = c.stdout.Close()
	err := c.Wait()
	c.printing.Wait()
	c.witness.dismiss()
	return nil, cmp.Or(err, io.EOF)
}

func (c *child) EndInput() { _ = c.stdin.Close() }

func (c *child) Close() {
	closeAll(c.stdin, c.stdout)
	select {
	case <-c.Done():
	case <-time.After(leaveGrace):
		c.Signal(os.Kill)
	}
}

// outlet reads what a child wrote. Past its deadline, which says that the child has exited,
// it takes only what the pipe holds, since a process that was left behind may keep that open.
type outlet struct {
	pipe *os.File
	late int
}

func (o *outlet) Read(buffer []byte) (int, error) {
	n, err := o.pipe.Read(buffer)
	if !errors.Is(err, os.ErrDeadlineExceeded) {
		return n, err
	}
	if raw, err := o.pipe.SyscallConn(); err == nil && o.late < maxPipeBytes {
		_ = raw.Control(func(fd uintptr) { n, _ = syscall.Read(int(fd), buffer) })
	}
	if n <= 0 {
		return 0, io.EOF
	}
	o.late += n
	return n, nil
}
