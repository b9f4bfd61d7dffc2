import java.util.concurrent.atomic.AtomicLong;

/**
 * Allocates hard, so that collections move everything. Each class has its own method, and its fields
 * have offsets that other classes use for others, so a stale address gives a name that shows.
 *
 * <pre>java Churn ROUNDS [timed]</pre>
 */
public class Churn {
    static final int KEPT = 1 << 15;

    static class Apple {
        long pips, peel;
    }

    static class Boat {
        int oars, sails;
        long keel, mast, hull;
    }

    static class Cloud extends Apple {
        long rain;
    }

    static long useApples(Apple[] all, int at) {
        long sum = 0;
        for (int i = 0; i < 64; i++) sum += all[(at + i * 7919) & (KEPT - 1)].peel;
        return sum;
    }

    static long useBoats(Boat[] all, int at) {
        long sum = 0;
        for (int i = 0; i < 64; i++) sum += all[(at + i * 7919) & (KEPT - 1)].keel;
        return sum;
    }

    static long useClouds(Cloud[] all, int at) {
        long sum = 0;
        for (int i = 0; i < 64; i++) sum += all[(at + i * 7919) & (KEPT - 1)].rain;
        return sum;
    }

    static void renew(Apple[] apples, Boat[] boats, Cloud[] clouds, int first, int count) {
        for (int i = first; i < first + count; i++) {
            int at = i & (KEPT - 1);
            (apples[at] = new Apple()).peel = i;
            (boats[at] = new Boat()).keel = i + 1;
            (clouds[at] = new Cloud()).rain = i + 2;
        }
    }

    static long work(int rounds) {
        Apple[] apples = new Apple[KEPT];
        Boat[] boats = new Boat[KEPT];
        Cloud[] clouds = new Cloud[KEPT];
        renew(apples, boats, clouds, 0, KEPT);
        long sum = 0;
        for (int round = 0; round < rounds; round++) {
            renew(apples, boats, clouds, round * 16, 16);
            int at = round * 40503;
            sum += useApples(apples, at) + useBoats(boats, at) + useClouds(clouds, at);
        }
        return sum;
    }

    public static void main(String[] words) throws InterruptedException {
        int rounds = Integer.parseInt(words[0]);
        long began = System.nanoTime();
        AtomicLong total = new AtomicLong();
        Thread other = new Thread(() -> total.addAndGet(work(rounds)));
        other.start();
        total.addAndGet(work(rounds));
        other.join();
        System.out.println(total);
        if (words.length > 1) System.out.println((System.nanoTime() - began) / 1e9);
    }
}
