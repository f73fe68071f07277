package matio

import (
	"bytes"
	"io"
	"runtime"
	"slices"

	"github.com/geneig/geneig/internal/pool"
)

const chunkSize = 64 << 10

// chunkReader cuts text into pieces of whole lines.
type chunkReader struct {
	r    io.Reader
	rest []byte // the start of a line that the last piece cut
	err  error
}

// next fills buffer with lines that each end in \n. It returns none once c.err is set.
func (c *chunkReader) next(buffer []byte) []byte {
	buffer = append(buffer[:0], c.rest...)
	for c.err == nil {
		start := len(buffer)
		size := (start/chunkSize + 1) * chunkSize
		buffer = slices.Grow(buffer, size-start)[:size]
		n, err := io.ReadFull(c.r, buffer[start:])
		buffer = buffer[:start+n]
		switch last := bytes.LastIndexByte(buffer[start:], '\n'); {
		case err == io.EOF || err == io.ErrUnexpectedEOF:
			c.err = io.EOF
			if !bytes.HasSuffix(buffer, []byte{'\n'}) && len(buffer) > 0 {
				buffer = append(buffer, '\n')
			}
			return buffer
		case err != nil:
			c.err = err
		case last >= 0:
			c.rest = append(c.rest[:0], buffer[start+last+1:]...)
			return buffer[:start+last+1]
		case len(buffer) > maxLine:
			c.err = errLongLine
		}
	}
	return nil
}

// parseChunks runs parse on pieces of r in parallel, and hands the results to use in the order of
// the text. It holds only a few pieces at a time, and reuses each T.
func parseChunks[T any](r io.Reader, parse func(text []byte, result *T), use func(text []byte, result *T) error) error {
	slots := make([]struct {
		text   []byte
		result T
		parsed pool.Group
	}, min(4*runtime.GOMAXPROCS(0), 32))
	for i := range slots {
		defer slots[i].parsed.Wait() // each on its own, since one may panic
	}
	chunks := chunkReader{r: r}
	for turn, idle := 0, 0; idle < len(slots); turn++ {
		slot := &slots[turn%len(slots)]
		slot.parsed.Wait()
		if len(slot.text) > 0 {
			if err := use(slot.text, &slot.result); err != nil {
				return err
			}
		}
		if chunks.err != nil {
			slot.text = nil
			idle++
			continue
		}
		slot.text = chunks.next(slot.text)
		slot.parsed.Go(func() { parse(slot.text, &slot.result) })
	}
	if chunks.err == io.EOF {
		return nil
	}
	return chunks.err
}
