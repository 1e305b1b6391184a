package proverd

import (
	"context"
	"iter"

	"google.golang.org/protobuf/proto"

	api "proverd/proverdv1"
)

// The daemon takes up to 4,096 proofs in a call, and gains nothing from more than this.
const mostItems = 1024

// A waiting is an item of a stream, from when it is read until it has its verdict.
type waiting struct {
	request *api.VerifyRequest // nil if the item cannot be sent
	verdict *Verdict
}

// VerifyStream yields a verdict for each item, in order and as the items come. They are read on another goroutine.
//
// An error ends the stream, and the items after the last verdict have none.
func (c *Client) VerifyStream(ctx context.Context, circuit string, items iter.Seq[Verifiable]) iter.Seq2[Verdict, error] {
	return func(yield func(Verdict, error) bool) {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		queue := make(chan *waiting, mostItems)
		// A panic of the source goes on in the caller's goroutine, where it can be recovered.
		panics := make(chan any, 1)
		go func() {
			defer func() {
				if cause := recover(); cause != nil {
					panics <- cause
					close(queue)
				}
			}()
			readAhead(ctx, circuit, items, queue)
		}()
		for {
			group, err := takeWaiting(ctx, queue)
			if err == nil && len(group) == 0 {
				if len(panics) > 0 {
					panic(<-panics)
				}
				return
			}
			if err == nil {
				err = c.answer(ctx, group)
			}
			for _, item := range group {
				if item.verdict == nil {
					break
				}
				if !yield(*item.verdict, nil) {
					return
				}
			}
			if err != nil {
				yield(Verdict{Err: err}, err)
				return
			}
		}
	}
}

// readAhead closes the queue only after the last item, so that a stream which was cut short does not look whole.
func readAhead(ctx context.Context, circuit string, items iter.Seq[Verifiable], queue chan<- *waiting) {
	for item := range items {
		request, err := verifyRequest(circuit, item)
		next := &waiting{request: request}
		if err != nil {
			next.verdict = &Verdict{Err: err}
		}
		select {
		case queue <- next:
		case <-ctx.Done():
			return
		}
	}
	close(queue)
}

// takeWaiting waits for one item, and returns all that have come. So a quick stream goes in large groups, and the
// item of a slow one waits for no other. At the end it returns none.
func takeWaiting(ctx context.Context, queue <-chan *waiting) ([]*waiting, error) {
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case first, isOpen := <-queue:
		if !isOpen {
			return nil, nil
		}
		group := []*waiting{first}
		for range len(queue) {
			group = append(group, <-queue)
		}
		return group, nil
	}
}

// answer gives each item its verdict.
func (c *Client) answer(ctx context.Context, group []*waiting) error {
	for batch := nextBatch(group); len(batch) > 0; batch = nextBatch(group) {
		attempt := func(ctx context.Context) (struct{}, error) { return struct{}{}, c.verifyBatch(ctx, nextBatch(batch)) }
		if _, err := retry(ctx, c, attempt); err != nil {
			return err
		}
	}
	return nil
}

// nextBatch returns the first items that lack a verdict, as many as fit a message.
func nextBatch(group []*waiting) []*waiting {
	var batch []*waiting
	bytes := 0
	for _, item := range group {
		if item.verdict != nil {
			continue
		}
		if bytes += proto.Size(item.request); bytes > maxInlineBytes {
			break
		}
		batch = append(batch, item)
	}
	return batch
}

// verifyBatch makes one call. It returns a retryable fault that an item met, so that those are sent again.
func (c *Client) verifyBatch(ctx context.Context, batch []*waiting) error {
	request := &api.BatchVerifyRequest{}
	for _, item := range batch {
		request.Requests = append(request.Requests, item.request)
	}
	reply, err := c.verifier.BatchVerify(ctx, request)
	if err != nil {
		return err
	}
	if len(reply.GetResults()) != len(batch) {
		return incompleteReply("answer for each proof")
	}
	var passingFault error
	for i, result := range reply.GetResults() {
		switch problem := result.GetProblem(); {
		case problem == nil:
			batch[i].verdict = verdictOf(result.GetResponse())
		case problem.GetRetryable():
			passingFault = fromProblem(problem)
		default:
			batch[i].verdict = &Verdict{Err: fromProblem(problem)}
		}
	}
	return passingFault
}
