import java.util.ArrayList;
import java.util.stream.IntStream;

/** Many threads allocate and add up numbers. Prints a sum that is the same on every run. */
public final class BusyThreads {
    private static final int THREADS = 32;
    private static final int NUMBERS = 100_000;

    private static long sum() {
        var numbers = new ArrayList<Long>();
        for (long number = 1; number <= NUMBERS; number++) {
            numbers.add(number);
        }
        return numbers.stream().mapToLong(Long::longValue).sum();
    }

    public static void main(String[] arguments) throws InterruptedException {
        var sums = new long[THREADS];
        var threads = IntStream.range(0, THREADS)
            .mapToObj(index -> new Thread(() -> sums[index] = sum()))
            .toList();
        threads.forEach(Thread::start);
        for (var thread : threads) {
            thread.join();
        }
        System.out.println(java.util.Arrays.stream(sums).sum());
    }
}
