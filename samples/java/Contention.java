import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.LongAdder;
import java.util.concurrent.locks.ReentrantLock;

/**
 * Three ways in which Java threads get in each other's way, each with its cure.
 *
 * <pre>java Contention sharing|synchronized|lock [--fixed] [SECONDS]</pre>
 */
public class Contention {
    /** Two counters on one cache line, unless a line happens to end between them. */
    static class Stats {
        volatile long hits;
        volatile long misses;
    }

    /** The JVM reorders the fields of one class, but keeps a superclass's first. */
    static class Hits {
        volatile long hits;
    }

    static class Padding extends Hits {
        long p0, p1, p2, p3, p4, p5, p6, p7, p8, p9, p10, p11, p12, p13, p14, p15;
    }

    static class PaddedStats extends Padding {
        volatile long misses;
    }

    /** Does its arithmetic while it is locked. */
    static class Account {
        final ReentrantLock lock = new ReentrantLock();
        long balance = 1;

        synchronized void deposit() {
            balance = mix(balance);
        }

        void withdraw() {
            lock.lock();
            try {
                balance = mix(balance);
            } finally {
                lock.unlock();
            }
        }
    }

    static long mix(long x) {
        for (int i = 0; i < 20000; i++) {
            x ^= x << 13;
            x ^= x >>> 7;
            x ^= x << 17;
        }
        return x;
    }

    static void hit(Stats[] all) {
        for (Stats stats : all) for (int i = 0; i < 1000; i++) stats.hits++;
    }

    static void miss(Stats[] all) {
        for (Stats stats : all) for (int i = 0; i < 1000; i++) stats.misses++;
    }

    static List<Runnable> jobsFor(String name, boolean fixed) {
        List<Runnable> jobs = new ArrayList<>();
        if (name.equals("sharing") && fixed) {
            PaddedStats stats = new PaddedStats();
            jobs.add(() -> { for (int i = 0; i < 1000; i++) stats.hits++; });
            jobs.add(() -> { for (int i = 0; i < 1000; i++) stats.misses++; });
        } else if (name.equals("sharing")) {
            Stats[] all = {new Stats(), new Stats()};
            jobs.add(() -> hit(all));
            jobs.add(() -> miss(all));
        } else if (name.equals("synchronized") || name.equals("lock")) {
            Account shared = new Account();
            while (jobs.size() < 4) {
                Account account = fixed ? new Account() : shared;
                jobs.add(name.equals("lock") ? account::withdraw : account::deposit);
            }
        }
        return jobs;
    }

    public static void main(String[] words) throws InterruptedException {
        String name = "";
        boolean fixed = false;
        double seconds = 2;
        for (String word : words) {
            if (word.equals("--fixed")) fixed = true;
            else if (word.matches("[0-9.]+")) seconds = Double.parseDouble(word);
            else name = word;
        }
        List<Runnable> jobs = jobsFor(name, fixed);
        if (jobs.isEmpty()) {
            System.err.println("usage: Contention sharing|synchronized|lock [--fixed] [SECONDS]");
            System.exit(2);
        }
        long end = System.nanoTime() + (long) (seconds * 1e9);
        LongAdder rounds = new LongAdder();
        List<Thread> threads = new ArrayList<>();
        for (Runnable job : jobs) {
            threads.add(new Thread(() -> {
                long done = 0;
                for (; System.nanoTime() < end; done++) job.run();
                rounds.add(done);
            }, "worker-" + threads.size()));
        }
        for (Thread thread : threads) thread.start();
        for (Thread thread : threads) thread.join();
        System.out.println(Math.round(rounds.sum() / seconds) + " rounds a second");
    }
}
