package relay

import (
	"bufio"
	"cmp"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"
)

// witnessPatience is how long a signal waits for a witness that doesn't answer.
const witnessPatience = time.Second

// forwarded are the signals that the server gets when the relay does.
var forwarded = []syscall.Signal{syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM, syscall.SIGUSR1, syscall.SIGUSR2}

// witness tells a signal to the process group, which the server has had already, from one to the relay alone.
// The kernel doesn't say which it was, and in another group the server would lose the terminal and outlive a
// group's SIGKILL. So an idle shell waits in the group, and is asked whether it got the signal too.
type witness struct {
	mu sync.Mutex
	// shell is nil if there is none, and then every signal counts as the relay's alone.
	shell              *os.Process
	questions, answers *os.File
	// unclaimed are the signals that it has reported, and that nobody has asked about yet.
	unclaimed []syscall.Signal
}

// witnessScript prints the number of each signal, answers a line with a line, and ends with its input.
func witnessScript() string {
	var script strings.Builder
	for _, number := range forwarded {
		fmt.Fprintf(&script, `trap 'woken=1; printf "%d "' %[1]d; `, int(number))
	}
	return script.String() + `while woken=; do if read line; then echo; elif [ -z "$woken" ]; then exit; fi; done`
}

func (w *witness) start() {
	theirIn, in, inErr := os.Pipe()
	out, theirOut, outErr := os.Pipe()
	defer closeAll(theirIn, theirOut)
	if w.questions, w.answers = in, out; cmp.Or(inErr, outErr) == nil {
		w.shell, _ = os.StartProcess("/bin/sh", []string{"sh", "-c", witnessScript()},
			&os.ProcAttr{Dir: "/", Env: []string{}, Files: []*os.File{theirIn, theirOut, nil}})
	}
}

// saw reports whether the group got a signal that the relay has just got.
func (w *witness) saw(number syscall.Signal) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.shell == nil {
		return false
	}
	_, _ = w.questions.WriteString("\n")
	_ = w.answers.SetReadDeadline(time.Now().Add(witnessPatience))
	answer, err := bufio.NewReader(w.answers).ReadString('\n')
	for word := range strings.FieldsSeq(answer) {
		reported, _ := strconv.Atoi(word)
		w.unclaimed = append(w.unclaimed, syscall.Signal(reported))
	}
	if err != nil { // a signal may have come before its traps were set
		w.unclaimed = append(w.unclaimed, w.stop())
		w.start()
	}
	before := len(w.unclaimed)
	w.unclaimed = slices.DeleteFunc(w.unclaimed, func(reported syscall.Signal) bool { return reported == number })
	return len(w.unclaimed) < before
}

// stop returns the signal that the shell died of.
func (w *witness) stop() (number syscall.Signal) {
	if w.shell != nil {
		_ = w.shell.Kill()
		if state, err := w.shell.Wait(); err == nil {
			status, _ := state.Sys().(syscall.WaitStatus)
			number = status.Signal()
		}
	}
	closeAll(w.questions, w.answers)
	w.shell = nil
	return number
}

func (w *witness) dismiss() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.stop()
}
