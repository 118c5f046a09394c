package interop.binder;

import com.netflix.discovery.endpoint.EndpointUtils;
import io.github.resilience4j.common.CompositeCustomizer;
import io.github.resilience4j.common.bulkhead.configuration.*;
import io.github.resilience4j.common.circuitbreaker.configuration.*;
import io.github.resilience4j.common.ratelimiter.configuration.*;
import io.github.resilience4j.common.retry.configuration.*;
import io.github.resilience4j.common.timelimiter.configuration.*;
import io.github.resilience4j.core.functions.Either;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.BiFunction;
import org.springframework.boot.WebApplicationType;
import org.springframework.boot.builder.SpringApplicationBuilder;
import org.springframework.boot.context.properties.bind.Binder;
import org.springframework.cloud.client.discovery.simple.SimpleDiscoveryProperties;
import org.springframework.cloud.netflix.eureka.EurekaClientConfigBean;
import org.springframework.cloud.openfeign.FeignClientProperties;
import tools.jackson.databind.json.JsonMapper;

/**
 * Has Spring Boot load each `file|profile`, and writes down the settings that Resilience4j, Feign
 * and Eureka make of it. The first argument is the JSON file to write.
 */
public class Bindings {
  public static void main(String[] args) {
    Map<String, Object> results = new TreeMap<>();
    for (String source : List.of(args).subList(1, args.length)) {
      String[] parts = source.split("\\|");
      var builder = new SpringApplicationBuilder(Bindings.class).web(WebApplicationType.NONE);
      try (var context =
          builder.run("--spring.config.location=" + parts[0], "--spring.profiles.active=" + parts[1])) {
        results.put(source, describe(Binder.get(context.getEnvironment())));
      }
    }
    new JsonMapper().writeValue(Path.of(args[0]), results);
  }

  static Map<String, Object> describe(Binder binder) {
    var simple = binder.bindOrCreate("spring.cloud.discovery.client.simple", SimpleDiscoveryProperties.class);
    simple.afterPropertiesSet();
    var eureka = binder.bindOrCreate("eureka.client", EurekaClientConfigBean.class);
    String zone = eureka.getAvailabilityZones(eureka.getRegion())[0];
    return Map.of(
        "circuitBreaker", circuitBreakers(binder),
        "timeLimiter", timeLimiters(binder),
        "bulkhead", bulkheads(binder),
        "threadPool", threadPools(binder),
        "rateLimiter", rateLimiters(binder),
        "retry", retries(binder),
        "feign", binder.bindOrCreate("spring.cloud.openfeign.client", FeignClientProperties.class).getConfig(),
        "simple", each(simple.getInstances(), (name, list) -> list.stream().map(at -> at.toServiceInstance().getUri()).toList()),
        "eurekaServers", EndpointUtils.getServiceUrlsFromConfig(eureka, zone, true));
  }

  static Object circuitBreakers(Binder binder) {
    var all = binder.bindOrCreate("resilience4j.circuitbreaker", CommonCircuitBreakerConfigurationProperties.class);
    return each(all.getInstances(), (name, own) -> {
      var config = all.createCircuitBreakerConfig(name, own, none());
      return Map.of(
          "type", config.getSlidingWindowType(),
          "size", config.getSlidingWindowSize(),
          "minimumCalls", config.getMinimumNumberOfCalls(),
          "failureRate", config.getFailureRateThreshold(),
          "slowCall", Map.of("duration", ms(config.getSlowCallDurationThreshold()), "rate", config.getSlowCallRateThreshold()),
          "openFor", config.getWaitIntervalFunctionInOpenState().apply(1),
          "maxOpenFor", config.getWaitIntervalFunctionInOpenState().apply(20),
          "trialCalls", config.getPermittedNumberOfCallsInHalfOpenState());
    });
  }

  static Object timeLimiters(Binder binder) {
    var all = binder.bindOrCreate("resilience4j.timelimiter", CommonTimeLimiterConfigurationProperties.class);
    return each(all.getInstances(), (name, own) -> ms(all.createTimeLimiterConfig(name, own, none()).getTimeoutDuration()));
  }

  static Object bulkheads(Binder binder) {
    var all = binder.bindOrCreate("resilience4j.bulkhead", CommonBulkheadConfigurationProperties.class);
    return each(all.getInstances(), (name, own) -> {
      var config = all.createBulkheadConfig(own, none(), name);
      return Map.of("maxConcurrent", config.getMaxConcurrentCalls(), "maxWait", ms(config.getMaxWaitDuration()));
    });
  }

  static Object threadPools(Binder binder) {
    var all = binder.bindOrCreate("resilience4j.thread-pool-bulkhead", CommonThreadPoolBulkheadConfigurationProperties.class);
    return each(all.getInstances(), (name, own) -> {
      var config = all.createThreadPoolBulkheadConfig(name, none());
      return Map.of("maxConcurrent", config.getMaxThreadPoolSize(), "maxQueue", config.getQueueCapacity());
    });
  }

  static Object rateLimiters(Binder binder) {
    var all = binder.bindOrCreate("resilience4j.ratelimiter", CommonRateLimiterConfigurationProperties.class);
    return each(all.getInstances(), (name, own) -> {
      var config = all.createRateLimiterConfig(own, none(), name);
      return Map.of("limit", config.getLimitForPeriod(), "per", ms(config.getLimitRefreshPeriod()), "maxWait", ms(config.getTimeoutDuration()));
    });
  }

  static Object retries(Binder binder) {
    var all = binder.bindOrCreate("resilience4j.retry", CommonRetryConfigurationProperties.class);
    return each(all.getInstances(), (name, own) -> {
      var config = all.createRetryConfig(name, none());
      var wait = config.getIntervalBiFunction();
      return Map.of(
          "attempts", config.getMaxAttempts(),
          "delay", wait.apply(1, Either.left(new Exception())),
          "maxDelay", wait.apply(config.getMaxAttempts() - 1, Either.left(new Exception())));
    });
  }

  static <T> Map<String, Object> each(Map<String, T> entries, BiFunction<String, T, Object> describe) {
    Map<String, Object> described = new TreeMap<>();
    entries.forEach((name, entry) -> described.put(name, describe.apply(name, entry)));
    return described;
  }

  static <T extends io.github.resilience4j.common.CustomizerWithName> CompositeCustomizer<T> none() {
    return new CompositeCustomizer<>(List.of());
  }

  static double ms(Duration duration) {
    return duration.toNanos() / 1e6;
  }
}
