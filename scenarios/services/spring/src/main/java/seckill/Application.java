package seckill;

import org.redisson.Redisson;
import org.redisson.api.RedissonClient;
import org.redisson.config.Config;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.boot.autoconfigure.data.redis.RedisProperties;
import org.springframework.context.annotation.Bean;

/** Starts one node of the sale. */
@SpringBootApplication(proxyBeanMethods = false)
public class Application {
  public static void main(String[] arguments) {
    SpringApplication.run(Application.class, arguments);
  }

  /** Redisson keeps its defaults: a lease of 30 s, which it renews every 10 s. */
  @Bean(destroyMethod = "shutdown")
  RedissonClient redissonClient(RedisProperties redis) {
    String address = "redis://" + redis.getHost() + ":" + redis.getPort();
    Config config = new Config();
    config.useSingleServer().setAddress(address);
    return Redisson.create(config);
  }
}
